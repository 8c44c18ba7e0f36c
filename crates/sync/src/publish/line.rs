//! The runs of one process claim their shares of the budget in the order in which they began.
//!
//! So the same connections get the last places however fast each is read, and a preview says what a sync will do.

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, MaybeDone, maybe_done};
use tokio::sync::{Mutex, MutexGuard};
use tokio::task::unconstrained;

/// The lock is fair, and a request for it keeps its place while the run does other work.
#[derive(Default)]
pub struct Line(Mutex<()>);

/// It is ready once every earlier run has dropped its own.
pub type Turn<'a> = MaybeDone<LocalBoxFuture<'a, MutexGuard<'a, ()>>>;

impl Line {
    pub fn join(&self) -> Turn<'_> {
        // The first poll takes the place, so the runtime must not put that poll off.
        let mut turn = maybe_done(unconstrained(self.0.lock()).boxed_local());
        (&mut turn).now_or_never();
        turn
    }
}
