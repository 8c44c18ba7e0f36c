//! What a cold start costs: the package to fetch, and the time to the first answer.

use std::fs;
use std::process::Command;

use bench::{Peer, Stage, package, python};
use simulator::Function;
use simulator::fivetran::payload;
use tempfile::NamedTempFile;

use crate::table::Target::Better;
use crate::table::Unit::{Megabytes, Milliseconds};
use crate::table::{Row, medians, seconds};

/// A start is short, so it is both cheap to repeat and easily disturbed.
const STARTS_PER_REPEAT: usize = 5;

/// Ours is bound by starting the process, reading the root certificates and one TLS handshake. Without a queue, the
/// vendors' client reads the certificates once more.
pub fn cold(repeats: usize) -> Vec<Row> {
    let baseline = |stage: &Stage| stage.peer(Peer::Baseline);
    let round = || {
        [
            first_answer(Stage::webhook),
            first_answer(Stage::inline),
            first_answer(baseline),
        ]
    };
    // Fills the page cache, and lets Python write its bytecode.
    round();
    let [queued, inline, baseline] = medians(repeats * STARTS_PER_REPEAT, round);
    [
        ("Cold start to first answer", queued),
        ("The same without a queue", inline),
    ]
    .map(|(measure, ours)| {
        Row::beside(
            measure,
            Milliseconds,
            ours,
            ("baseline", baseline),
            Better(20.0),
        )
    })
    .into()
}

/// From spawning the process to its 200 for Fivetran's signed test payload, with exactly one secret fetched.
fn first_answer(start: impl Fn(&Stage) -> Function) -> f64 {
    let (stage, mut function) = (Stage::new([]), None);
    let time =
        seconds(|| Stage::deliver(function.insert(start(&stage)), &payload::creation_probe()));
    assert_eq!(
        (
            stage.aws.call_count(),
            stage.aws.state().count("GetSecretValue")
        ),
        (1, 1)
    );
    time
}

/// The package is zipped by the same library as SAM's. The AWS SDK and the TLS library are most of it.
pub fn zip(_repeats: usize) -> Vec<Row> {
    let zip = NamedTempFile::new().expect("a temporary file");
    let files = fs::read_dir(package())
        .expect("the package")
        .map(|file| file.expect("a file").path());
    let status = Command::new(python())
        .args(["-m", "zipfile", "-c"])
        .arg(zip.path())
        .args(files)
        .status();
    assert!(status.expect("Python").success());
    let bytes = fs::metadata(&zip).expect("the zip").len();
    vec![Row::under(
        "The Lambda's zip",
        Megabytes,
        bytes as f64 / 1e6,
        5.0,
    )]
}
