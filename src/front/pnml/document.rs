//! The parts of a PNML file, as the standard and the common editors write them. Whatever would
//! change the net's behaviour is either understood or refused.

use std::borrow::Cow;

use itertools::Itertools;

use super::xml::{Cursor, Element, Fault, Read};

/// The last word of each `type` that means a place/transition net, in lower case.
const PLAIN_NET_TYPES: [&str; 8] =
    ["ptnet", "pnmlcoremodel", "ptnetb", "t net", "pt", "inhibitorptnet", "resetptnet", "resetinhibitorptnet"];
const SUPPORTED: &str = "place/transition nets are supported, with normal, inhibitor and read arcs";

/// A place or a transition.
pub(super) struct Named<'a> {
    pub element: Element<'a>,
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tokens {
    pub initial: i64,
    /// 0 for none.
    pub capacity: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ArcKind {
    Normal,
    Inhibitor,
    Read,
}

pub(super) struct Arc<'a> {
    pub element: Element<'a>,
    pub source: Cow<'a, str>,
    pub target: Cow<'a, str>,
    pub weight: i64,
    pub kind: ArcKind,
}

/// A node that stands for the one with the id `target`.
pub(super) struct Reference<'a> {
    pub element: Element<'a>,
    pub id: Cow<'a, str>,
    pub target: Cow<'a, str>,
}

/// The tokens that a final marking has in the place with this id.
pub(super) type Final<'a> = (Element<'a>, Cow<'a, str>, i64);

/// One net with its pages flattened and its ids not yet resolved.
#[derive(Default)]
pub(super) struct Parts<'a> {
    pub id: String,
    pub places: Vec<Named<'a>>,
    pub tokens: Vec<Tokens>,
    pub transitions: Vec<Named<'a>>,
    pub arcs: Vec<Arc<'a>>,
    pub references: Vec<Reference<'a>>,
    pub final_markings: Vec<Vec<Final<'a>>>,
    /// A final marking that is given place by place.
    final_tokens: Vec<Final<'a>>,
    /// The one class of PIPE's tokens that is in use.
    colour: Option<String>,
    /// PIPE's priority and timing, which are harmless if every transition has the same.
    priority: Option<Cow<'a, str>>,
    timed: Option<Cow<'a, str>>,
}

pub(super) fn read<'a>(cursor: &mut Cursor<'a>, target: Option<&str>) -> Read<Parts<'a>> {
    let root = cursor.root("pnml")?;
    let (mut chosen, mut ids) = (None, Vec::new());
    while let Some(element) = cursor.child()? {
        if element.name != "net" {
            cursor.skip()?;
            continue;
        }
        let [id, kind] = element.attributes(["id", "type"])?;
        let id = id.unwrap_or("net".into());
        ids.push(id.clone());
        if target.is_some_and(|target| target != id) {
            cursor.skip()?;
            continue;
        }
        if chosen.is_some() {
            return Err(element.fault("the file has more than one net").hint(format!("choose one, as in `-t {id}`")));
        }
        let last_word = |kind: &str| kind.trim_end_matches('/').rsplit('/').next().unwrap_or("").to_lowercase();
        if let Some(kind) = kind.filter(|kind| !kind.is_empty() && !PLAIN_NET_TYPES.contains(&&*last_word(kind))) {
            let is_coloured = ["symmetricnet", "highlevelnet", "pt-hlpng"].contains(&&*last_word(&kind));
            let class = if is_coloured { "coloured nets" } else { "nets" };
            return Err(unsupported(&element, format!("{class} of type `{kind}`")));
        }
        let mut parts = Parts { id: id.into(), ..Parts::default() };
        parts.page(cursor)?;
        if !parts.final_tokens.is_empty() {
            parts.final_markings.push(std::mem::take(&mut parts.final_tokens));
        }
        if parts.places.is_empty() && parts.transitions.is_empty() {
            return Err(element.fault("this net has no places and no transitions"));
        }
        chosen = Some(parts);
    }
    cursor.finish()?;
    chosen.ok_or_else(|| match target {
        Some(target) if !ids.is_empty() => root
            .fault(format!("no net has the id `{target}`"))
            .hint(format!("the file has `{}`", ids.iter().join("`, `"))),
        _ => root.fault("the file has no <net>"),
    })
}

fn unsupported(element: &Element, what: impl AsRef<str>) -> Fault {
    element.fault(format!("{} are not supported", what.as_ref())).hint(SUPPORTED)
}

/// Skips an element that only decorates, such as graphics or another tool's notes.
fn ignore(cursor: &mut Cursor, element: &Element) -> Read<()> {
    let class = match element.name {
        "hlinitialMarking" | "hlinscription" | "condition" | "guard" | "type" => "coloured nets",
        "delay" => "time Petri nets",
        "module" | "instance" => "nets with modules",
        name if name.ends_with("Arc") || name.ends_with("arc") => "arcs of this kind",
        _ => return cursor.skip(),
    };
    Err(unsupported(element, format!("{class} (<{}>)", element.name)))
}

fn arc_kind(element: &Element, word: &str) -> Read<ArcKind> {
    match &*word.to_ascii_lowercase() {
        "" | "normal" | "regular" => Ok(ArcKind::Normal),
        "inhibitor" | "inhibition" => Ok(ArcKind::Inhibitor),
        "read" | "test" => Ok(ArcKind::Read),
        _ => Err(unsupported(element, format!("`{word}` arcs"))),
    }
}

fn uniform<'a>(known: &mut Option<Cow<'a, str>>, value: Cow<'a, str>, element: &Element, class: &str) -> Read<()> {
    if *known.get_or_insert_with(|| value.clone()) == value { Ok(()) } else { Err(unsupported(element, class)) }
}

impl<'a> Parts<'a> {
    fn page(&mut self, cursor: &mut Cursor<'a>) -> Read<()> {
        while let Some(element) = cursor.child()? {
            match element.name {
                "arc" => self.arc(cursor, element)?,
                "transition" => self.transition(cursor, element)?,
                "place" => self.place(cursor, element)?,
                "page" => self.page(cursor)?,
                "referencePlace" | "referenceTransition" => {
                    let [id, target] = element.attributes(["id", "ref"])?;
                    let (id, target) = (element.required("id", id)?, element.required("ref", target)?);
                    self.references.push(Reference { element, id, target });
                    cursor.skip()?;
                }
                "finalmarkings" | "finalMarkings" => {
                    while cursor.child()?.is_some() {
                        let marking = self.final_marking(cursor)?;
                        self.final_markings.push(marking);
                    }
                }
                "priority" => return Err(unsupported(&element, "priorities between transitions")),
                _ => ignore(cursor, &element)?,
            }
        }
        Ok(())
    }

    fn place(&mut self, cursor: &mut Cursor<'a>, element: Element<'a>) -> Read<()> {
        let [id, name, initial] = element.attributes(["id", "name", "initialMarking"])?;
        let mut place = Named { element, id: element.required("id", id)?, name: name.unwrap_or_default() };
        let mut initial = self.amount(&element, &initial.unwrap_or_default())?;
        let mut capacity = None;
        while let Some(label) = cursor.child()? {
            match label.name {
                "name" => place.name = cursor.text(&label)?,
                "initialMarking" | "marking" if initial.is_some() => {
                    return Err(label.fault("this place has two initial markings"));
                }
                "initialMarking" | "marking" => initial = self.amount(&label, &cursor.text(&label)?)?,
                "capacity" => capacity = self.amount(&label, &cursor.text(&label)?)?,
                "finalMarking" => {
                    let tokens = self.amount(&label, &cursor.text(&label)?)?;
                    self.final_tokens.extend(tokens.map(|tokens| (label, place.id.clone(), tokens)));
                }
                _ => ignore(cursor, &label)?,
            }
        }
        self.places.push(place);
        self.tokens.push(Tokens { initial: initial.unwrap_or(0), capacity: capacity.unwrap_or(0) });
        Ok(())
    }

    fn transition(&mut self, cursor: &mut Cursor<'a>, element: Element<'a>) -> Read<()> {
        let [id, name, guard] = element.attributes(["id", "name", "guard"])?;
        if guard.is_some_and(|guard| !matches!(guard.trim(), "" | "true")) {
            return Err(unsupported(&element, "guards on data"));
        }
        let mut transition = Named { element, id: element.required("id", id)?, name: name.unwrap_or_default() };
        while let Some(label) = cursor.child()? {
            match label.name {
                "name" => transition.name = cursor.text(&label)?,
                "priority" => {
                    uniform(&mut self.priority, cursor.text(&label)?, &label, "priorities between transitions")?
                }
                "timed" => {
                    uniform(
                        &mut self.timed,
                        cursor.text(&label)?,
                        &label,
                        "nets with both timed and immediate transitions",
                    )?;
                }
                _ => ignore(cursor, &label)?,
            }
        }
        self.transitions.push(transition);
        Ok(())
    }

    fn arc(&mut self, cursor: &mut Cursor<'a>, element: Element<'a>) -> Read<()> {
        let [source, target, kind, weight, inscription] =
            element.attributes(["source", "target", "type", "weight", "inscription"])?;
        let (source, target) = (element.required("source", source)?, element.required("target", target)?);
        let mut kind = kind.map_or(Ok(ArcKind::Normal), |word| arc_kind(&element, &word))?;
        let mut weight = self.amount(&element, &weight.or(inscription).unwrap_or_default())?;
        while let Some(label) = cursor.child()? {
            match label.name {
                "inscription" if weight.is_some() => return Err(label.fault("this arc has two weights")),
                "inscription" => weight = self.amount(&label, &cursor.text(&label)?)?,
                "type" | "arctype" | "arcType" | "nature" => {
                    let ([value], text) = (label.attributes(["value"])?, cursor.text(&label)?);
                    match arc_kind(&label, &value.unwrap_or(text))? {
                        named if kind == ArcKind::Normal || kind == named => kind = named,
                        _ => return Err(label.fault("this arc has two types")),
                    }
                }
                _ => ignore(cursor, &label)?,
            }
        }
        if weight == Some(0) {
            return Err(element.fault("an arc's weight must be at least 1"));
        }
        self.arcs.push(Arc { element, source, target, weight: weight.unwrap_or(1), kind });
        Ok(())
    }

    fn final_marking(&mut self, cursor: &mut Cursor<'a>) -> Read<Vec<Final<'a>>> {
        let mut marking = Vec::new();
        while let Some(place) = cursor.child()? {
            let [id] = place.attributes(["idref"])?;
            let id = place.required("idref", id)?;
            marking.push((place, id, self.amount(&place, &cursor.text(&place)?)?.unwrap_or(0)));
        }
        Ok(marking)
    }

    /// A number of tokens: `2`, or PIPE's `Default,2`. `None` for no text.
    fn amount(&mut self, element: &Element, text: &str) -> Read<Option<i64>> {
        let natural = |text| match element.integer(text)? {
            ..0 => Err(element.fault("a number of tokens cannot be negative")),
            number => Ok(number),
        };
        if text.is_empty() {
            return Ok(None);
        }
        let words = text.split(',');
        if !text.starts_with(char::is_alphabetic) || words.clone().count() % 2 == 1 {
            return natural(text).map(Some);
        }
        let mut amount = 0;
        for (colour, count) in words.tuples() {
            let count = natural(count)?;
            if count > 0 {
                if amount > 0 || self.colour.get_or_insert_with(|| colour.trim().into()) != colour.trim() {
                    return Err(unsupported(element, format!("coloured nets (a second class of tokens, `{colour}`)")));
                }
                amount = count;
            }
        }
        Ok(Some(amount))
    }
}
