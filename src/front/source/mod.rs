//! Input text, places in it, and messages about those places.

mod diagnostic;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use diagnostic::{Diagnostic, Severity};

/// A named text whose lines all end in `\n`. It is cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct Source(Arc<(String, String)>);

impl Source {
    /// A text under the name that messages will give it.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self(Arc::new((name.into(), text)))
    }

    /// Decodes UTF-8, or whatever a byte-order mark announces. Stray bytes become U+FFFD, which
    /// does no harm in a comment.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Self {
        Self::new(name, encoding_rs::UTF_8.decode(bytes).0)
    }

    /// Reads and decodes a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        let path = path.as_ref();
        Ok(Self::decode(path.display().to_string(), &read_bytes(path)?))
    }

    /// The file's path as the user gave it, or another short description.
    pub fn name(&self) -> &str {
        &self.0.0
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.0.1
    }

    /// A range of bytes, cut to fit the text and its characters.
    pub fn span(&self, bytes: Range<usize>) -> Span {
        let start = self.text().floor_char_boundary(bytes.start);
        Span { source: self.clone(), bytes: start..self.text().ceil_char_boundary(bytes.end).max(start) }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// Reads a file that is decoded elsewhere, as XML is.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    std::fs::read(path).map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", path.display())))
}

/// A stretch of a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    source: Source,
    bytes: Range<usize>,
}

impl Span {
    /// The source that it is part of.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Its place in the source's text.
    pub fn bytes(&self) -> Range<usize> {
        self.bytes.clone()
    }

    /// The text that it covers.
    pub fn text(&self) -> &str {
        &self.source.text()[self.bytes()]
    }

    /// From the start of this span to the end of a later one.
    pub fn to(&self, later: &Span) -> Span {
        self.source.span(self.bytes.start..later.bytes.end)
    }

    /// Where it starts, both counted from 1.
    pub fn line_and_column(&self) -> (usize, usize) {
        let before = &self.source.text()[..self.bytes.start];
        (before.matches('\n').count() + 1, before.chars().rev().take_while(|&letter| letter != '\n').count() + 1)
    }

    /// An error at this place.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.clone())
    }

    /// A warning at this place.
    pub fn warning(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::warning(message).at(self.clone())
    }
}
