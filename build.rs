//! Links the `quipu` binary statically where the system has the archives for it. Loading shared
//! libraries is a third of a small run, and a static binary can be copied to a cluster's nodes.
//!
//! `-C target-feature=+crt-static` would do this too, but only together with `--target`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const LIBRARIES: [&str; 8] = ["stdc++", "gcc_eh", "util", "rt", "pthread", "m", "dl", "c"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native = env::var("TARGET") == env::var("HOST");
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    if is_native && cfg!(all(target_os = "linux", target_env = "gnu")) && gather_archives(&folder).is_ok() {
        println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
        println!("cargo::rustc-link-arg-bins=-static-pie");
    }
}

/// The linker takes an archive from a folder that has no shared library of that name.
fn gather_archives(folder: &Path) -> io::Result<()> {
    for name in LIBRARIES.map(|library| format!("lib{library}.a")) {
        let found = Command::new("cc").arg(format!("-print-file-name={name}")).output()?;
        fs::copy(String::from_utf8_lossy(&found.stdout).trim(), folder.join(name))?;
    }
    fs::write(folder.join("libgcc_s.a"), "GROUP(-lgcc_eh -lgcc -lc)")
}
