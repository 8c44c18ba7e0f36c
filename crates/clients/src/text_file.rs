//! Reads the files that people type: env files, rules, catalogs, migrations and keys.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub const MIB: u64 = 1 << 20;

/// Reads UTF-8, or what a byte-order mark announces. A file of more than `max_bytes` is refused.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<String> {
    read_from(File::open(path)?, max_bytes)
}

/// A byte that cannot be decoded becomes U+FFFD, since it is harmless in a comment. `check_decoded` refuses it elsewhere.
pub fn read_from(source: impl Read, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!(
                "it is over {} MiB; check that it is the right file",
                max_bytes.div_ceil(MIB)
            ),
        ));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(io::Error::other("it is not UTF-8 text; save it as UTF-8"));
    }
    Ok(text.into_owned())
}
