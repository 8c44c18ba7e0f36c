//! What the benchmark and the soak share. docs/performance.md has their figures.

mod machine;
mod stage;
mod truth;

use std::env;
use std::path::{Path, PathBuf};

pub use machine::{cpu_time, hardware, mebibytes};
pub use stage::{CONCURRENCY, LEDGER, Peer, QUEUE, Stage};
pub use truth::{assert_same, database, true_edges};

/// An empty variable counts as unset.
pub fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub fn count(name: &str, default: usize) -> usize {
    let parse = |text: String| text.parse().ok().filter(|count| *count > 0);
    setting(name)
        .map_or(Some(default), parse)
        .unwrap_or_else(|| panic!("{name} must be a number above 0"))
}

/// A path from the repository's root, which must exist.
pub fn existing(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path);
    assert!(
        path.exists(),
        "{} is missing; `make bench` and `make soak` build what they need",
        path.display()
    );
    path
}

/// The folder that `sam deploy` would zip. `PACKAGE` names another, to compare two builds.
pub fn package() -> PathBuf {
    existing(&setting("PACKAGE").unwrap_or(".aws-sam/build/WorkerFunction".into()))
}

/// `COMMAND` names another build of the command.
pub fn command() -> PathBuf {
    existing(&setting("COMMAND").unwrap_or("target/release/fivetran-lineage".into()))
}

pub fn python() -> PathBuf {
    existing(".tools/bin/python")
}

/// `cargo test --all-targets` runs these programs too, and must not start minutes of work.
pub fn is_cargo_bench() -> bool {
    env::args().any(|argument| argument == "--bench")
}
