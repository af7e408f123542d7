//! A cursor over XML that builds a tree only when asked. It expands only the predefined entities, so no file or
//! address that a document names is ever read.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;
use quick_xml::events::attributes::Attributes;
use quick_xml::{Reader, XmlVersion, escape};

use crate::front::net::NUMBER_LIMIT;
use crate::front::source::{Diagnostic, Severity, Source};

const DEPTH_LIMIT: usize = 200;
const SIZE_LIMIT: usize = 1 << 30;

/// The text of an XML file, by its byte-order mark, or else its declaration, or else as UTF-8.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let declared = match Reader::from_reader(bytes.trim_ascii_start()).read_event() {
        Ok(Event::Decl(head)) => head.encoding().and_then(|label| Encoding::for_label(label.ok()?.as_bytes())),
        _ => None,
    };
    // A declaration that could be read byte by byte is not in UTF-16, whatever it says.
    declared.map_or(UTF_8, Encoding::output_encoding).decode(bytes).0
}

/// An error or a warning whose line and column are worked out only if it is shown.
pub(super) struct Fault(Box<(Range<usize>, Diagnostic)>);

pub(super) type Read<T> = Result<T, Fault>;

impl Fault {
    pub fn new(place: Range<usize>, message: impl Into<String>) -> Self {
        Self(Box::new((place, Diagnostic::error(message))))
    }

    pub fn warning(mut self) -> Self {
        self.0.1.severity = Severity::Warning;
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.1.hint = Some(hint.into());
        self
    }

    pub fn suggest<'a>(mut self, unknown: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        self.0.1 = self.0.1.suggest(unknown, known);
        self
    }

    pub fn locate(self, file: &str, text: &str) -> Diagnostic {
        let (place, diagnostic) = *self.0;
        // A source drops the carriage return of each CRLF.
        let shifted = |offset| {
            text.floor_char_boundary(offset) - text[..text.floor_char_boundary(offset)].matches("\r\n").count()
        };
        diagnostic.at(Source::new(file, text).span(shifted(place.start)..shifted(place.end)))
    }
}

/// An opening tag.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    /// Without its namespace prefix.
    pub name: &'a str,
    /// What follows the name.
    attributes: &'a str,
    start: u32,
    end: u32,
}

impl<'a> Element<'a> {
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.start as usize..self.end as usize, message)
    }

    /// The values of the attributes with these names.
    pub fn attributes<const N: usize>(&self, names: [&str; N]) -> Read<[Option<Cow<'a, str>>; N]> {
        let mut values = [const { None }; N];
        for attribute in Attributes::new(self.attributes, 0).with_checks(false) {
            let attribute = attribute.map_err(|_| self.fault("this tag has a malformed attribute"))?;
            let Some(slot) = names.iter().position(|&name| name == attribute.key.0) else { continue };
            let value = if attribute.value.bytes().any(|byte| byte == b'&' || byte < b' ') {
                attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|_| self.unknown_entity())?
            } else {
                attribute.value
            };
            if values[slot].replace(value).is_some() {
                return Err(self.fault(format!("the attribute `{}` is given twice", names[slot])));
            }
        }
        Ok(values)
    }

    pub fn attribute(&self, name: &str) -> Read<Option<Cow<'a, str>>> {
        self.attributes([name]).map(|[value]| value)
    }

    pub fn required(&self, name: &str, value: Option<Cow<'a, str>>) -> Read<Cow<'a, str>> {
        let missing = || self.fault(format!("<{}> needs the attribute `{name}`", self.name));
        value.filter(|value| !value.is_empty()).ok_or_else(missing)
    }

    /// A whole number in this element's text.
    pub fn integer(&self, text: &str) -> Read<i64> {
        let text = text.trim();
        let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
        match text.parse() {
            Ok(number) if (-NUMBER_LIMIT..=NUMBER_LIMIT).contains(&number) => Ok(number),
            _ if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) => Err(self.too_large()),
            _ => Err(self.fault(format!("expected a whole number, found `{text:.40}`"))),
        }
    }

    pub fn too_large(&self) -> Fault {
        self.fault("this number is past the limit of 10^18")
    }

    fn unknown_entity(&self) -> Fault {
        self.fault("this element uses an entity that is not one of XML's own")
            .hint("entities that a DOCTYPE declares are never expanded; write the text out, and `&` as `&amp;`")
    }
}

/// An element with all that is inside it.
pub(super) struct Tree<'a> {
    pub element: Element<'a>,
    pub children: Vec<Tree<'a>>,
    own_text: Cow<'a, str>,
}

impl<'a> Tree<'a> {
    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.element.name == name)
    }

    /// Its `value` attribute, or the text of its <text> or <value>, or its own.
    pub fn value(&self) -> Read<Cow<'a, str>> {
        match (self.element.attribute("value")?, self.child("text").or(self.child("value"))) {
            (Some(value), _) => Ok(value),
            (None, Some(inner)) => inner.value(),
            (None, None) => Ok(self.own_text.clone()),
        }
    }

    /// The tree and all trees inside it.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|tree| pending.extend(tree.children.iter().rev())))
    }
}

/// The text of a label.
pub(super) struct Label<'a> {
    pub text: Cow<'a, str>,
    /// It stood in a <value>, as PIPE writes it.
    pub in_value: bool,
    /// An element inside the label that is neither its text nor decoration.
    pub stray: Option<Element<'a>>,
}

/// After `child` returns an element, its own children, its `text`, its `tree` or `skip` must use it up.
pub(super) struct Cursor<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    depth: usize,
    /// The current element was written `<name/>`.
    is_empty: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Read<Self> {
        if text.len() > SIZE_LIMIT {
            return Err(Fault::new(0..0, "the file is past the limit of 1 GiB"));
        }
        let text = text.trim_end_matches(['\0', '\u{1a}']);
        if text.starts_with('\u{feff}') {
            return Err(Fault::new(0..0, "the file begins with a second byte-order mark"));
        }
        Ok(Self { text, reader: Reader::from_str(text), depth: 0, is_empty: false })
    }

    /// The document's element, which must have this name.
    pub fn root(&mut self, name: &str) -> Read<Element<'a>> {
        match self.child()? {
            Some(root) if root.name == name => Ok(root),
            Some(other) => Err(other.fault(format!("expected <{name}>, found <{}>", other.name))),
            None => Err(Fault::new(0..0, format!("expected <{name}>, but the file has no XML element"))),
        }
    }

    /// Makes sure that no second document follows the first.
    pub fn finish(&mut self) -> Read<()> {
        self.child()?.map_or(Ok(()), |extra| Err(extra.fault("this element comes after the end of the document")))
    }

    /// The next element inside the current one, or `None` at the current one's end.
    pub fn child(&mut self) -> Read<Option<Element<'a>>> {
        self.next(true, |_| {})
    }

    pub fn skip(&mut self) -> Read<()> {
        while self.child()?.is_some() {
            self.skip()?;
        }
        Ok(())
    }

    /// The trimmed text of an element, or that of its <text> or <value> if it has one.
    pub fn text(&mut self, element: &Element) -> Read<Cow<'a, str>> {
        self.label(element).map(|label| label.text)
    }

    pub fn label(&mut self, element: &Element) -> Read<Label<'a>> {
        let (mut inner, mut in_value, mut stray) = (None, false, None);
        let (own, is_readable) = self.content(|cursor, child| {
            match child.name {
                "text" | "value" if inner.is_some() => {
                    return Err(child.fault(format!("<{}> has two values", element.name)));
                }
                "text" | "value" => (inner, in_value) = (Some(cursor.text(&child)?), child.name == "value"),
                "graphics" | "toolspecific" => cursor.skip()?,
                _ => {
                    stray = Some(child);
                    cursor.skip()?;
                }
            }
            Ok(())
        })?;
        if is_readable {
            Ok(Label { text: inner.unwrap_or(own), in_value, stray })
        } else {
            Err(element.unknown_entity())
        }
    }

    /// An entity that is not XML's own stands in a tree's text as U+FFFD, which no number or keyword has.
    pub fn tree(&mut self, element: Element<'a>) -> Read<Tree<'a>> {
        let mut children = Vec::new();
        let (text, is_readable) = self.content(|cursor, child| cursor.tree(child).map(|tree| children.push(tree)))?;
        Ok(Tree { element, children, own_text: if is_readable { text } else { "\u{fffd}".into() } })
    }

    /// Hands each child to `read`. Returns the trimmed text between them, and whether its entities were all known.
    fn content(&mut self, mut read: impl FnMut(&mut Self, Element<'a>) -> Read<()>) -> Read<(Cow<'a, str>, bool)> {
        let (mut text, mut is_readable) = (Cow::Borrowed(""), true);
        while let Some(child) = self.next(false, |piece| match piece {
            Some(piece) if text.trim_ascii_start().is_empty() => text = piece,
            Some(piece) => text.to_mut().push_str(&piece),
            None => is_readable = false,
        })? {
            read(self, child)?;
        }
        let trimmed = match text {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        };
        Ok((trimmed, is_readable))
    }

    /// As `child`, handing each piece of text on the way to `take`: `None` for an unknown entity.
    fn next(&mut self, skip_blanks: bool, mut take: impl FnMut(Option<Cow<'a, str>>)) -> Read<Option<Element<'a>>> {
        if std::mem::take(&mut self.is_empty) {
            self.depth -= 1;
            return Ok(None);
        }
        self.reader.config_mut().trim_text_start = skip_blanks;
        loop {
            let event = self.reader.read_event();
            let end = self.reader.buffer_position() as usize;
            match event {
                Ok(Event::Start(tag)) => return self.enter(end - 1, tag.len(), tag.name().0.len()).map(Some),
                Ok(Event::Empty(tag)) => {
                    self.is_empty = true;
                    return self.enter(end - 2, tag.len(), tag.name().0.len()).map(Some);
                }
                Ok(Event::End(_)) => {
                    self.depth -= 1;
                    return Ok(None);
                }
                Ok(Event::Text(text)) => take(Some(text.into_inner())),
                Ok(Event::CData(text)) => take(Some(text.into_inner())),
                Ok(Event::GeneralRef(entity)) => take(match entity.resolve_char_ref() {
                    Ok(Some(letter)) => Some(letter.to_string().into()),
                    _ => escape::resolve_xml_entity(&entity).map(Cow::Borrowed),
                }),
                Ok(Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_)) => {}
                Ok(Event::Eof) if self.depth == 0 => return Ok(None),
                Ok(Event::Eof) => {
                    let end = self.text.trim_end().len();
                    return Err(
                        Fault::new(end..end, "the file ends inside an element").hint("it may have been cut short")
                    );
                }
                Err(cause) => {
                    let start = self.reader.error_position() as usize;
                    return Err(Fault::new(
                        start..start + 1,
                        format!("this is not well-formed XML: {:.200}", cause.to_string()),
                    ));
                }
            }
        }
    }

    fn enter(&mut self, end: usize, length: usize, name_length: usize) -> Read<Element<'a>> {
        let start = end - length;
        let (name, attributes) = self.text[start..end].split_at(name_length);
        let name = name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..]);
        let element = Element { name, attributes, start: start as u32 - 1, end: end as u32 + 1 };
        self.depth += 1;
        if self.depth > DEPTH_LIMIT {
            return Err(element.fault(format!("elements are nested past the limit of {DEPTH_LIMIT} levels")));
        }
        Ok(element)
    }
}
