//! Output files. Each is replaced whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use tempfile::NamedTempFile;

use super::terminal;
use crate::front::source::Diagnostic;
use crate::output::export::{ProgramFile, pnml};

/// In characters. With four bytes for each, a file's name still fits.
const LONGEST_STEM: usize = 56;

/// What a file is for, by its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Model,
    Properties,
    Manifest,
}

impl Kind {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "lts" | "fsp" | "pnml" | "tapn" | "spec" => Some(Self::Model),
            "checks" | "xml" => Some(Self::Properties),
            "csv" | "tsv" | "txt" => Some(Self::Manifest),
            _ => None,
        }
    }
}

pub fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {cause}", path.display()))
}

/// Finds out before a long run, not after it, that its outputs cannot or should not be written.
pub fn vet<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>, inputs: &[PathBuf]) -> Result<(), Diagnostic> {
    let mut seen = Vec::new();
    for path in outputs.into_iter().filter(|path| !is_stream(path)) {
        let place = resolved(path);
        if path.is_dir() {
            return Err(cannot_write(path, "it is a folder"));
        }
        let is_source =
            path.exists() && matches!(Kind::of(path), Some(Kind::Model | Kind::Properties)) && !is_exported_net(path);
        if is_source || inputs.iter().any(|input| resolved(input) == place) {
            return Err(cannot_write(path, "that would replace an input"));
        }
        if seen.contains(&place) {
            return Err(cannot_write(path, "it is named for two outputs"));
        }
        draft(&place).map_err(|cause| cannot_write(path, reason(&cause)))?;
        seen.push(place);
    }
    Ok(())
}

/// Writes a file beside its destination, then renames it.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
    replace(path, contents).map(drop)
}

pub fn write_text(path: &Path, text: &str) -> Result<(), Diagnostic> {
    write(path, |out| out.write_all(text.as_bytes()))
}

/// Without a path, the text goes to standard output.
pub fn write_or_print(path: Option<&Path>, text: &str) -> Result<(), Diagnostic> {
    match path {
        Some(path) => write_text(path, text),
        None => terminal::print(|out| out.write_all(text.as_bytes())),
    }
}

/// As [`write`], for a file that a batch goes on adding to. Nothing here replaces it while it is open.
pub fn start(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<File, Diagnostic> {
    let file = replace(path, contents)?;
    if !is_stream(path) {
        // A file system without locks goes without.
        let _ = file.lock();
    }
    Ok(file)
}

fn replace(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<File, Diagnostic> {
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        contents(&mut out).and_then(|()| out.flush())
    };
    let written = if is_stream(path) {
        File::options().append(true).open(path).and_then(|file| fill(&file).map(|()| file))
    } else {
        let place = resolved(path);
        draft(&place).and_then(|draft| fill(draft.as_file()).and_then(|()| Ok(draft.persist(place)?)))
    };
    written.map_err(|cause| cannot_write(path, reason(&cause)))
}

/// The system's own messages would name the draft.
fn reason(cause: &io::Error) -> String {
    if cause.kind() == io::ErrorKind::WouldBlock { "a batch is writing to it".into() } else { cause.kind().to_string() }
}

/// A check's name as part of a file's name, on any system.
pub fn stem(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter));
    let stem: String = words.filter(|word| !word.is_empty()).join("_").chars().take(LONGEST_STEM).collect();
    if stem.is_empty() { "check".into() } else { stem }
}

pub fn program_stem(check: &str, ProgramFile { number, total, .. }: &ProgramFile) -> String {
    if *total == 1 { stem(check) } else { format!("{}.{number}-of-{total}", stem(check)) }
}

/// A path in the folder for each name. Names that would clash, on any file system, get a number.
pub fn paths_in(folder: &Path, extension: &str, names: impl IntoIterator<Item = String>) -> Vec<PathBuf> {
    let mut uses = FxHashMap::default();
    let paths = names.into_iter().map(|name| {
        let ordinal = *uses.entry(name.to_lowercase()).and_modify(|uses| *uses += 1).or_insert(1);
        let suffix = if ordinal == 1 { String::new() } else { format!("+{ordinal}") };
        folder.join(format!("{name}{suffix}.{extension}"))
    });
    paths.collect()
}

pub fn make_folder(folder: &Path) -> Result<(), Diagnostic> {
    fs::create_dir_all(folder).map_err(|cause| cannot_write(folder, cause.kind()))
}

/// Whether `export` wrote the net, so that it can be written again.
fn is_exported_net(path: &Path) -> bool {
    starts_with(path, pnml::PROLOGUE)
}

pub fn starts_with(path: &Path, text: &str) -> bool {
    let mut start = vec![0; text.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == text.as_bytes()
}

/// A device or a pipe, which cannot be replaced. /dev/stdout may lead to a file that the shell holds open.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream))
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Through any symbolic link, so that the link stays.
fn resolved(path: &Path) -> PathBuf {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}

fn draft(place: &Path) -> io::Result<NamedTempFile> {
    let earlier = fs::metadata(place).map(|found| found.permissions()).ok();
    if earlier.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    if File::open(place).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))) {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    // Made like any new file, where the library's own way would hide it from other users.
    let folder = place.parent().unwrap_or(place);
    let draft = tempfile::Builder::new().prefix(".quipu").make_in(folder, |path| File::create_new(path))?;
    earlier.map_or(Ok(()), |permissions| draft.as_file().set_permissions(permissions))?;
    Ok(draft)
}
