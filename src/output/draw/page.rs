//! What all pages and pictures share.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::output::report::words::printable;

pub const PICTURE_STYLE: &str = include_str!("picture.css");

/// The width of a letter and the height of a line in pictures, whose font is monospaced.
pub const LETTER: f64 = 7.3;
pub const LINE: f64 = 15.0;

/// A picture shrinks this far to fit a page, and then scrolls.
const SMALLEST_SCALE: f64 = 0.75;

pub fn text_width(text: &str) -> f64 {
    text.chars().count() as f64 * LETTER
}

/// At most so many letters, keeping both ends, since names often differ only in an index.
pub fn shortened(name: &str, letters: usize) -> String {
    let name: Vec<_> = printable(name).chars().collect();
    if name.len() <= letters {
        return name.iter().collect();
    }
    name[..letters / 2].iter().chain(&['…']).chain(&name[name.len() + 1 - letters / 2..]).collect()
}

pub fn picture(class: &str, description: &str, width: f64, height: f64, body: Markup) -> Markup {
    let (width, height) = (width.ceil(), height.ceil());
    html! {
        svg xmlns="http://www.w3.org/2000/svg" class=(class) role="img" aria-label=(printable(description))
            width=(width) height=(height) viewBox=(format!("0 0 {width} {height}"))
            style=(format!("min-width: {:.0}px", width * SMALLEST_SCALE)) { (body) }
    }
}

pub fn figure(caption: &str, picture: Markup) -> Markup {
    html! { figure { figcaption { (caption) } (picture) } }
}

pub fn badge(verdict: &str) -> Markup {
    let class = ["holds", "violated", "unknown"].into_iter().find(|&known| known == verdict).unwrap_or("error");
    html! { span.verdict.(class) { (verdict) } }
}

/// A whole document, which loads nothing and runs nothing.
pub fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(PICTURE_STYLE)) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string()
}
