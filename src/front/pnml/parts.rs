//! A net as its file lists it, before ids are resolved.

use std::borrow::Cow;

use super::xml::{Element, Fault, Tree};

/// What places and transitions both have.
#[derive(Clone)]
pub(super) struct Named<'a> {
    pub element: Element<'a>,
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
}

pub(super) struct Place<'a> {
    pub node: Named<'a>,
    pub initial: i64,
    /// 0 for none.
    pub capacity: i64,
    pub sort: Option<Box<Tree<'a>>>,
    pub coloured_marking: Option<Box<Tree<'a>>>,
}

pub(super) struct Transition<'a> {
    pub node: Named<'a>,
    pub priority: Option<Priority>,
    pub guard: Option<Box<Tree<'a>>>,
}

/// Of the transitions that have their tokens, only those with the greatest may fire.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Priority {
    pub level: i64,
    pub is_immediate: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ArcKind {
    Normal,
    /// The place must have fewer tokens than the weight.
    Inhibitor,
    /// Yasper's inhibitor: the place must be empty, and the arc may point at it.
    ZeroTest,
    Read,
    Reset,
}

pub(super) struct Arc<'a> {
    pub element: Element<'a>,
    pub source: Cow<'a, str>,
    pub target: Cow<'a, str>,
    pub weight: i64,
    pub kind: ArcKind,
    pub inscription: Option<Box<Tree<'a>>>,
}

/// A node that stands for the one with the id `target`.
pub(super) struct Reference<'a> {
    pub element: Element<'a>,
    pub is_place: bool,
    pub id: Cow<'a, str>,
    pub target: Cow<'a, str>,
}

/// The tokens that a final marking has in the place with this id.
pub(super) type Final<'a> = (Element<'a>, Cow<'a, str>, i64);

#[derive(Default)]
pub(super) struct Parts<'a> {
    pub id: String,
    pub places: Vec<Place<'a>>,
    pub transitions: Vec<Transition<'a>>,
    pub arcs: Vec<Arc<'a>>,
    pub references: Vec<Reference<'a>>,
    pub final_markings: Vec<Vec<Final<'a>>>,
    /// Of sorts and variables.
    pub declarations: Vec<Tree<'a>>,
    /// For each of the contest's nested units, the ids of its own places with blanks between them.
    pub units: Vec<Cow<'a, str>>,
    pub warnings: Vec<Fault>,
}

impl<'a> Parts<'a> {
    pub fn append(&mut self, other: Self) {
        self.places.extend(other.places);
        self.transitions.extend(other.transitions);
        self.arcs.extend(other.arcs);
        self.references.extend(other.references);
        self.final_markings.extend(other.final_markings);
        self.declarations.extend(other.declarations);
        self.units.extend(other.units);
        self.warnings.extend(other.warnings);
    }

    pub fn has_colours(&self) -> bool {
        let places = self.places.iter().flat_map(|place| [&place.sort, &place.coloured_marking]);
        let guards = self.transitions.iter().map(|transition| &transition.guard);
        let inscriptions = self.arcs.iter().map(|arc| &arc.inscription);
        places.chain(guards).chain(inscriptions).any(Option::is_some)
    }
}

pub(super) fn unsupported(element: &Element, what: impl AsRef<str>) -> Fault {
    element.fault(format!("{} are not supported", what.as_ref()))
}
