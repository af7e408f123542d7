//! Errors and warnings about input.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::Span;

/// A place on a longer line is given by its numbers alone.
const LONGEST_QUOTED_LINE: usize = 4000;

/// Whether work can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The input cannot be used.
    Error,
    /// The input probably does not say what was meant.
    Warning,
}

/// A message for the user. `Display` shows it with its source line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether work can go on.
    pub severity: Severity,
    /// What is wrong, in one line.
    pub message: String,
    /// Where, if any one place is at fault.
    pub span: Option<Span>,
    /// What to try.
    pub hint: Option<String>,
}

impl Diagnostic {
    /// An error with no place.
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), span: None, hint: None }
    }

    /// A warning with no place.
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// The same message about this place.
    pub fn at(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }

    /// The same message with advice.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Adds "did you mean" if one of the known names is close to the unknown one.
    pub fn suggest<S: AsRef<str>>(self, unknown: &str, known: impl IntoIterator<Item = S>) -> Self {
        let wanted = unknown.to_lowercase();
        let tolerance = wanted.len().div_ceil(3).min(4);
        let plausible = |name: &S| wanted.len() <= 200 && name.as_ref().len().abs_diff(wanted.len()) <= tolerance;
        let distance = |name: S| (strsim::osa_distance(&wanted, &name.as_ref().to_lowercase()), name);
        let near = known.into_iter().filter(plausible).map(distance).filter(|&(edits, _)| edits <= tolerance);
        match near.min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref()))) {
            Some((edits, name)) if edits < wanted.len() => self.hint(format!("did you mean `{}`?", name.as_ref())),
            _ => self,
        }
    }

    /// `file:line:column: message`, for a table cell.
    pub fn one_line(&self) -> String {
        let Some(span) = &self.span else { return self.message.clone() };
        let (line, column) = span.line_and_column();
        format!("{}:{line}:{column}: {}", span.source().name(), self.message)
    }

    /// The full message, with ANSI colours or without.
    pub fn render(&self, colour: bool) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let quoted = self.span.as_ref().and_then(quote);
        let title = if quoted.is_some() { self.message.clone() } else { self.one_line() };
        let hint = self.hint.as_ref().map(|hint| Level::HELP.message(hint));
        let group = Group::with_title(level.primary_title(title)).elements(quoted).elements(hint);
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

/// The line on which a span starts, with the span underlined.
fn quote(span: &Span) -> Option<Snippet<'_, annotate_snippets::Annotation<'_>>> {
    let (text, bytes) = (span.source().text(), span.bytes());
    let start = text[..bytes.start].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[start..].lines().next().unwrap_or("");
    let underlined = bytes.start - start..(bytes.end - start).min(line.len());
    (line.len() <= LONGEST_QUOTED_LINE).then(|| {
        Snippet::source(line)
            .path(span.source().name())
            .line_start(span.line_and_column().0)
            .annotation(AnnotationKind::Primary.span(underlined))
    })
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}
