//! The generated parser, and the one scan of text that does without it.

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/tokens.pest"]
#[grammar = "../grammar/fsp.pest"]
#[grammar = "../grammar/properties.pest"]
pub struct Grammar;

/// The bytes outside comments, with their positions. A name in quotes gives only its last.
pub fn code(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text.as_bytes()[next..];
            next += match rest {
                [] => return None,
                [b'/', b'/', ..] => text[next..].find('\n')?,
                [b'/', b'*', ..] => text[next + 2..].find("*/")? + 4,
                [b'"', ..] => text[next + 1..].find(['"', '\n'])? + 2,
                _ => 1,
            };
            if !matches!(rest, [b'/', b'/' | b'*', ..]) {
                return Some((next - 1, text.as_bytes()[next - 1]));
            }
        }
    })
}
