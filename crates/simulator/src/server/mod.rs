//! The loopback server under every stand-in.

mod call;
mod stand_in;
mod tls;
mod wire;

use std::any::Any;
use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{panic, thread};

pub(crate) use call::Answer;
pub use call::{Call, Fault, Reply};
use futures_util::future::BoxFuture;
pub use stand_in::{Service, Shared, StandIn};
use tempfile::NamedTempFile;
pub use tls::ca_pem;
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

const THREAD_NAME: &str = "simulator";

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .thread_name(THREAD_NAME)
        .enable_all()
        .build()
        .expect("a runtime")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Plain,
    Tls,
}

type Handler = Box<dyn Fn(Arc<Call>) -> BoxFuture<'static, Reply> + Send + Sync>;
type FaultHook = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;
type Observer = Box<dyn FnMut(&Call, &Reply) + Send>;

struct Core {
    transport: Transport,
    handler: Handler,
    fault: Shared<Option<FaultHook>>,
    observer: Shared<Option<Observer>>,
    panic: Shared<Option<Box<dyn Any + Send>>>,
    traffic: Shared<Traffic>,
}

#[derive(Default)]
struct Traffic {
    calls: Vec<Arc<Call>>,
    unrecorded: bool,
    count: usize,
    sockets: usize,
    in_flight: usize,
    peak: usize,
    latency: Duration,
}

/// An HTTP/1.1 server on a free loopback port. It stops when dropped.
pub struct Server {
    address: SocketAddr,
    core: Arc<Core>,
    ca_file: OnceLock<NamedTempFile>,
    running: Shared<Option<(oneshot::Sender<()>, mpsc::Receiver<()>)>>,
}

impl Server {
    /// A server of a test's own, such as the target of a redirect.
    pub fn answering(
        transport: Transport,
        answer: impl Fn(&Call) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::serving(transport, move |call| std::future::ready(answer(&call)))
    }

    pub(crate) fn serving<F: Future<Output = Reply> + Send + 'static>(
        transport: Transport,
        handler: impl Fn(Arc<Call>) -> F + Send + Sync + 'static,
    ) -> Self {
        let core = Arc::new(Core {
            transport,
            handler: Box::new(move |call| Box::pin(handler(call))),
            fault: Shared::default(),
            observer: Shared::default(),
            panic: Shared::default(),
            traffic: Shared::default(),
        });
        let _runtime = RUNTIME.enter();
        let listener = TcpSocket::new_v4()
            .and_then(|socket| {
                socket
                    .bind(([127, 0, 0, 1], 0).into())
                    .and_then(|()| socket.listen(1024))
            })
            .expect("a free loopback port");
        let address = listener.local_addr().expect("a bound address");
        let ((stop, stopping), (done, stopped)) = (oneshot::channel(), mpsc::channel());
        let tls = (transport == Transport::Tls).then(tls::acceptor);
        let listening = wire::listen(listener, tls, core.clone(), stopping);
        RUNTIME.spawn(async move {
            listening.await;
            done.send(()).ok();
        });
        Self {
            address,
            core,
            ca_file: OnceLock::new(),
            running: Shared::new(Some((stop, stopped))),
        }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The base URL, with no slash at its end.
    pub fn url(&self) -> String {
        let scheme = if self.core.transport == Transport::Tls {
            "https"
        } else {
            "http"
        };
        format!("{scheme}://{}", self.address)
    }

    /// A file with [`ca_pem`], for `SSL_CERT_FILE` and `AWS_CA_BUNDLE`. It lasts as long as this server.
    pub fn ca_file(&self) -> &Path {
        let write = || {
            let mut file = NamedTempFile::new().expect("a temporary file");
            file.write_all(ca_pem().as_bytes())
                .expect("room for a certificate");
            file
        };
        self.ca_file.get_or_init(write).path()
    }

    /// `settings`, and under TLS the variables that make a client trust this server.
    pub(crate) fn env_with(&self, settings: &[(&str, &str)]) -> Vec<(String, String)> {
        let mut env: Vec<_> = settings
            .iter()
            .map(|&(name, value)| (name.into(), value.into()))
            .collect();
        if self.core.transport == Transport::Tls {
            let file = self.ca_file().display();
            env.extend(
                ["SSL_CERT_FILE", "AWS_CA_BUNDLE"].map(|name| (name.into(), file.to_string())),
            );
        }
        env
    }

    /// Every request in order of arrival, those that met a fault too.
    pub fn calls(&self) -> Vec<Arc<Call>> {
        self.core.traffic.lock().calls.clone()
    }

    pub fn calls_to(&self, method: &str, path_ending: &str) -> Vec<Arc<Call>> {
        self.calls()
            .into_iter()
            .filter(|call| call.is(method, path_ending))
            .collect()
    }

    /// Counts on while recording is off.
    pub fn call_count(&self) -> usize {
        self.core.traffic.lock().count
    }

    pub fn sockets_opened(&self) -> usize {
        self.core.traffic.lock().sockets
    }

    pub fn in_flight(&self) -> usize {
        self.core.traffic.lock().in_flight
    }

    pub fn peak_in_flight(&self) -> usize {
        self.core.traffic.lock().peak
    }

    /// Forgets the recorded calls and zeroes the counts.
    pub fn clear_calls(&self) {
        let mut traffic = self.core.traffic.lock();
        traffic.calls.clear();
        (traffic.count, traffic.sockets, traffic.peak) = (0, 0, 0);
    }

    pub fn record_calls(&self, on: bool) {
        self.core.traffic.lock().unrecorded = !on;
    }

    /// No answer leaves sooner than this after its request arrived.
    pub fn set_latency(&self, latency: Duration) {
        self.core.traffic.lock().latency = latency;
    }

    /// Asks `hook` about each request before it is handled. The hook may lock any stand-in's state.
    pub fn set_fault(&self, hook: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.core.fault.lock() = Some(Box::new(hook));
    }

    /// The next `times` requests meet `fault`.
    pub fn fail_next(&self, mut times: usize, fault: Fault) {
        self.set_fault(move |_| {
            times = times.checked_sub(1)?;
            Some(fault.clone())
        });
    }

    /// Answers 429, with no `Retry-After`, beyond this rate. It admits a second's worth at once, as a token bucket does.
    pub fn admit_per_second(&self, rate: u32) {
        let rate = f64::from(rate);
        let (mut tokens, mut last) = (rate, Instant::now());
        self.set_fault(move |_| {
            let now = Instant::now();
            tokens = rate.min(tokens + rate * (now - last).as_secs_f64());
            last = now;
            if tokens < 1.0 {
                return Some(Fault::status(429));
            }
            tokens -= 1.0;
            None
        });
    }

    pub fn clear_fault(&self) {
        *self.core.fault.lock() = None;
    }

    /// Calls `observer` after each handled request, before the answer leaves and with no state locked.
    pub fn set_observer(&self, observer: impl FnMut(&Call, &Reply) + Send + 'static) {
        *self.core.observer.lock() = Some(Box::new(observer));
    }

    /// Raises here the first panic of a hook or an observer. Dropping the server does so too.
    pub fn raise_panic(&self) {
        let kept = self.core.panic.lock().take();
        if let Some(kept) = kept {
            panic::resume_unwind(kept);
        }
    }

    /// Closes the port and every connection.
    pub fn stop(&self) {
        let Some((stop, stopped)) = self.running.lock().take() else {
            return;
        };
        drop(stop);
        // One of the runtime's own threads would be waiting for itself.
        if thread::current().name() != Some(THREAD_NAME) {
            stopped.recv_timeout(Duration::from_secs(5)).ok();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
        if !thread::panicking() {
            self.raise_panic();
        }
    }
}
