//! Standard output and standard error. Colour follows the terminal, NO_COLOR and CLICOLOR_FORCE.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::front::source::Diagnostic;

/// A model with thousands of warnings has one cause for most of them.
const MOST_DIAGNOSTICS: usize = 20;

/// A run that is over sooner shows no progress.
const PATIENCE: Duration = Duration::from_millis(400);

/// Writes to standard output. A reader that has gone away, as `head` does, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes text with ANSI styles to standard output.
pub fn print_styled(text: &str) -> Result<(), Diagnostic> {
    match anstream::AutoStream::choice(&io::stdout()) {
        anstream::ColorChoice::Never => print(|out| write!(out, "{}", anstream::adapter::strip_str(text))),
        _ => print(|out| out.write_all(text.as_bytes())),
    }
}

/// Writes a line to standard error. If that fails, there is nowhere to say so.
pub fn remark(text: impl Display) {
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn diagnose(diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics.iter().take(MOST_DIAGNOSTICS) {
        remark(diagnostic.render(true));
    }
    if diagnostics.len() > MOST_DIAGNOSTICS {
        remark(format!("... and {} more", diagnostics.len() - MOST_DIAGNOSTICS));
    }
}

/// A line on standard error that appears once a run is slow, and only on a terminal.
#[derive(Default)]
pub struct Spinner(OnceLock<ProgressBar>);

impl Spinner {
    pub fn show(&self, elapsed: Duration, doing: impl Display) {
        if elapsed >= PATIENCE && io::stderr().is_terminal() {
            let style = || ProgressStyle::with_template("{spinner} {wide_msg}").expect("a fixed template");
            let bar = self.0.get_or_init(|| ProgressBar::new_spinner().with_style(style()));
            bar.set_message(format!("{} s: {doing} (Ctrl-C stops)", elapsed.as_secs()));
            bar.tick();
        }
    }

    pub fn clear(&self) {
        if let Some(bar) = self.0.get() {
            bar.finish_and_clear();
        }
    }
}
