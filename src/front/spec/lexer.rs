//! The words and signs of a `.spec` file. These files are generated, and reach tens of megabytes.

use crate::front::net::NUMBER_LIMIT;
use crate::front::source::{Diagnostic, Source, Span};

pub(super) struct Lexer<'a> {
    source: &'a Source,
    /// Empty at the end of the file.
    pub token: &'a str,
    pub start: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a Source) -> Self {
        let mut lexer = Self { source, token: "", start: 0 };
        lexer.advance();
        lexer
    }

    pub fn advance(&mut self) {
        let text = self.source.text();
        let mut rest = text[self.start + self.token.len()..].trim_start();
        while rest.starts_with('#') {
            rest = rest.split_once('\n').map_or("", |(_, after)| after).trim_start();
        }
        let length = match rest.as_bytes() {
            [b'-', b'>', ..] | [b'>' | b'<', b'=', ..] => 2,
            [first, ..] if is_word_byte(*first) => rest.bytes().take_while(|&byte| is_word_byte(byte)).count(),
            _ => rest.ceil_char_boundary(1),
        };
        (self.token, self.start) = (&rest[..length], text.len() - rest.len());
    }

    /// Whether the token could name a variable.
    pub fn is_name(&self) -> bool {
        self.token.bytes().next().is_some_and(|first| is_word_byte(first) && !first.is_ascii_digit())
            && !matches!(self.token, "vars" | "rules" | "init" | "target" | "invariants" | "true")
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let is_there = self.token == token;
        if is_there {
            self.advance();
        }
        is_there
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Diagnostic> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn number(&mut self) -> Result<i64, Diagnostic> {
        if self.token.is_empty() || !self.token.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(self.expected("a number"));
        }
        let number =
            self.token.parse().ok().filter(|&number| number <= NUMBER_LIMIT).ok_or_else(|| self.too_large())?;
        self.advance();
        Ok(number)
    }

    pub fn too_large(&self) -> Diagnostic {
        self.span().error("this number is past the limit of 10^18")
    }

    pub fn span(&self) -> Span {
        self.since(self.start)
    }

    /// From an earlier token to this one.
    pub fn since(&self, start: usize) -> Span {
        self.source.span(start..self.start + self.token.len())
    }

    pub fn expected(&self, wanted: &str) -> Diagnostic {
        let found = if self.token.is_empty() { "the end of the file".into() } else { format!("`{:.40}`", self.token) };
        self.span().error(format!("expected {wanted}, found {found}"))
    }
}
