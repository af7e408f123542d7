//! Short names for what a result depends on.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// FNV-1a. Digests are stored, so the function must not change with a library's version.
pub struct Digest(u64);

impl Default for Digest {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

pub fn digest(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut digest = Digest::default();
    for part in parts {
        digest.add(part.as_ref().as_bytes());
        digest.add(b"\0");
    }
    digest.text()
}

impl Digest {
    /// Empty for a file that cannot be read, whose run will say so.
    pub fn of_file(path: &Path) -> String {
        let mut digest = Self::default();
        let copied = path.is_file() && File::open(path).and_then(|mut file| io::copy(&mut file, &mut digest)).is_ok();
        if copied { digest.text() } else { String::new() }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
    }

    /// The letter keeps a spreadsheet from reading it as a number.
    pub fn text(&self) -> String {
        format!("h{:016x}", self.0)
    }
}

impl Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
