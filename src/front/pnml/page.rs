//! The inside of a <net>, as the standard and the common editors write it. A label that changes
//! behaviour is understood or refused, and one that is not known gets a warning.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::parts::{Arc, ArcKind, Final, Named, Parts, Place, Priority, Reference, Transition, unsupported};
use super::xml::{Cursor, Element, Fault, Read, Tree};

/// TAPAAL's named numbers.
pub(super) type Constants<'a> = FxHashMap<Cow<'a, str>, Cow<'a, str>>;

const MOST_WARNINGS: usize = 8;

/// Labels that say nothing about which transitions may fire.
const DECORATION: [&str; 25] = [
    "annotation",
    "arcpath",
    "comment",
    "definition",
    "description",
    "documentation",
    "graphics",
    "infiniteServer",
    "k-bound",
    "label",
    "labels",
    "name",
    "note",
    "orientation",
    "queries",
    "query",
    "readVariable",
    "stategroup",
    "tagged",
    "text",
    "token",
    "tokenclass",
    "toolspecific",
    "variables",
    "writeVariable",
];

struct Reader<'a, 'b> {
    cursor: &'b mut Cursor<'a>,
    constants: &'b Constants<'a>,
    parts: Parts<'a>,
    /// A final marking that is given place by place.
    final_tokens: Vec<Final<'a>>,
    /// Each of WoPeD's pages that refines a transition, with the places of its net.
    subprocesses: Vec<(Element<'a>, Vec<usize>)>,
    /// The nets and pages that have nodes of their own.
    sheets: usize,
    is_pipe: bool,
    /// Some transition has the notes of ProM's stochastic nets.
    is_stochastic: bool,
    first_timed: Option<Element<'a>>,
    /// The one class of PIPE's tokens that is in use.
    token_class: Option<String>,
    /// A priority in no known dialect, which is harmless if all are the same.
    foreign_priority: Option<Cow<'a, str>>,
    unknown_labels: FxHashSet<&'a str>,
}

pub(super) fn net<'a>(cursor: &mut Cursor<'a>, element: Element<'a>, constants: &Constants<'a>) -> Read<Parts<'a>> {
    let mut reader = Reader::new(cursor, constants);
    reader.page(element)?;
    if reader.sheets > 1 && element.attribute("type")?.is_some_and(|kind| kind.contains("yasper")) {
        return Err(unsupported(&element, "Yasper's subnets"));
    }
    reader.flatten_subprocesses()?;
    reader.finish()
}

/// A <shared-place> or a <shared-transition>, as a net of one node.
pub(super) fn shared_node<'a>(
    cursor: &mut Cursor<'a>,
    element: Element<'a>,
    constants: &Constants<'a>,
) -> Read<Parts<'a>> {
    let mut reader = Reader::new(cursor, constants);
    if element.name == "shared-place" {
        reader.place(element)?
    } else {
        reader.transition(element)?
    }
    Ok(reader.parts)
}

/// An empty <marking> is what several tools write when there is none.
pub(super) fn final_markings<'a>(cursor: &mut Cursor<'a>) -> Read<Vec<Vec<Final<'a>>>> {
    let mut markings = Vec::new();
    while cursor.child()?.is_some() {
        let mut marking = Vec::new();
        while let Some(place) = cursor.child()? {
            let id = place.required("idref", place.attribute("idref")?)?;
            let text = cursor.text(&place)?;
            marking.push((place, id, if text.is_empty() { 0 } else { natural(&place, &text)? }));
        }
        if !marking.is_empty() {
            markings.push(marking);
        }
    }
    Ok(markings)
}

pub(super) fn time_is_ignored(element: &Element) -> Fault {
    let warning = element.fault("times and rates are ignored").warning();
    warning.hint("priorities are obeyed; among timed transitions, any that is enabled may fire first")
}

fn natural(element: &Element, text: &str) -> Read<i64> {
    match element.integer(text)? {
        ..0 => Err(element.fault("a number of tokens cannot be negative")),
        number => Ok(number),
    }
}

/// Refuses an interval or an invariant of a timed-arc net, unless it allows every age.
fn any_age(element: &Element, text: &str) -> Read<()> {
    match &*text.replace(' ', "") {
        "" | "[0,inf)" | "<inf" => Ok(()),
        _ => Err(unsupported(element, format!("timed-arc nets (the limit `{text:.40}` on a token's age)"))),
    }
}

fn arc_kind(element: &Element, word: &str) -> Read<ArcKind> {
    match &*word.to_ascii_lowercase() {
        "" | "normal" | "regular" | "timed" | "arc" | "inputarc" | "outputarc" => Ok(ArcKind::Normal),
        "inhibitor" | "inhibition" | "tapninhibitor" | "inhibitorarc" => Ok(ArcKind::Inhibitor),
        "read" | "test" => Ok(ArcKind::Read),
        "reset" => Ok(ArcKind::Reset),
        _ => Err(unsupported(element, format!("`{word:.40}` arcs"))),
    }
}

impl<'a, 'b> Reader<'a, 'b> {
    fn new(cursor: &'b mut Cursor<'a>, constants: &'b Constants<'a>) -> Self {
        let (parts, final_tokens, subprocesses, token_class, foreign_priority, unknown_labels) = <_>::default();
        Self {
            cursor,
            constants,
            parts,
            final_tokens,
            subprocesses,
            sheets: 0,
            is_pipe: false,
            is_stochastic: false,
            first_timed: None,
            token_class,
            foreign_priority,
            unknown_labels,
        }
    }

    /// Returns the positions of the page's own places.
    fn page(&mut self, page: Element<'a>) -> Read<Vec<usize>> {
        let (mut places, mut has_transitions) = (Vec::new(), false);
        while let Some(element) = self.cursor.child()? {
            match element.name {
                "arc" | "inputArc" | "outputArc" | "inhibitorArc" => self.arc(element)?,
                "transition" => {
                    has_transitions = true;
                    self.transition(element)?;
                }
                "place" => {
                    places.push(self.parts.places.len());
                    self.place(element)?;
                }
                "page" => _ = self.page(element)?,
                "net" if page.name == "page" => {
                    let places = self.page(element)?;
                    self.subprocesses.push((page, places));
                }
                "referencePlace" | "referenceTransition" => {
                    let [id, target] = element.attributes(["id", "ref"])?;
                    let (id, target) = (element.required("id", id)?, element.required("ref", target)?);
                    let is_place = element.name == "referencePlace";
                    self.parts.references.push(Reference { element, is_place, id, target });
                    self.cursor.skip()?;
                }
                "finalmarkings" | "finalMarkings" => self.parts.final_markings.extend(final_markings(self.cursor)?),
                "declaration" => self.parts.declarations.push(self.cursor.tree(element)?),
                "toolspecific" if element.attribute("tool")?.is_some_and(|tool| tool == "nupn") => {
                    let tree = self.cursor.tree(element)?;
                    for places in tree.descendants().filter(|inner| inner.element.name == "places") {
                        self.parts.units.push(places.value()?);
                    }
                }
                "toolspecific" => self.cursor.skip()?,
                _ => self.other(element)?,
            }
        }
        self.sheets += usize::from(has_transitions || !places.is_empty());
        Ok(places)
    }

    fn named(element: Element<'a>, id: Option<Cow<'a, str>>, name: Option<Cow<'a, str>>) -> Read<Named<'a>> {
        let id = if element.name.starts_with("shared") { name.clone() } else { id };
        Ok(Named { element, id: element.required("id", id)?, name: name.unwrap_or_default() })
    }

    fn place(&mut self, element: Element<'a>) -> Read<()> {
        let [id, name, initial, capacity, invariant] =
            element.attributes(["id", "name", "initialMarking", "capacity", "invariant"])?;
        any_age(&element, &invariant.unwrap_or_default())?;
        let mut node = Self::named(element, id, name)?;
        let mut initial = self.amount(&element, &initial.unwrap_or_default())?;
        let mut capacity = self.amount(&element, &capacity.unwrap_or_default())?;
        let (mut sort, mut coloured_marking) = (None, None);
        while let Some(label) = self.cursor.child()? {
            match label.name {
                "name" => node.name = self.cursor.text(&label)?,
                "initialMarking" | "initialmarking" | "marking" => {
                    let text = self.number_text(&label)?;
                    if std::mem::replace(&mut initial, self.amount(&label, &text)?).is_some() {
                        return Err(label.fault("this place has two initial markings"));
                    }
                }
                "capacity" => {
                    let text = self.number_text(&label)?;
                    capacity = self.amount(&label, &text)?;
                }
                "finalMarking" => {
                    let text = self.number_text(&label)?;
                    if let Some(tokens) = self.amount(&label, &text)? {
                        self.final_tokens.push((label, node.id.clone(), tokens));
                    }
                }
                "invariant" => any_age(&label, &self.cursor.text(&label)?)?,
                "hlinitialMarking" => coloured_marking = Some(Box::new(self.cursor.tree(label)?)),
                "type" => {
                    let tree = self.cursor.tree(label)?;
                    if tree.child("structure").is_some() {
                        sort = Some(Box::new(tree));
                    } else if !matches!(&*tree.value()?, "" | "channel") {
                        return Err(unsupported(&label, format!("places of the type `{:.40}`", tree.value()?)));
                    }
                }
                _ => self.other(label)?,
            }
        }
        let (initial, capacity) = (initial.unwrap_or(0), capacity.unwrap_or(0));
        self.parts.places.push(Place { node, initial, capacity, sort, coloured_marking });
        Ok(())
    }

    fn transition(&mut self, element: Element<'a>) -> Read<()> {
        let [id, name, guard, urgent, player, priority] =
            element.attributes(["id", "name", "guard", "urgent", "player", "priority"])?;
        if guard.is_some_and(|guard| !matches!(guard.trim(), "" | "true")) {
            return Err(unsupported(&element, "guards on data"));
        }
        if player.is_some_and(|player| player != "0") {
            return Err(unsupported(&element, "games"));
        }
        match (urgent, priority) {
            (Some(urgent), _) if urgent == "true" => return Err(unsupported(&element, "urgent transitions")),
            // TAPAAL, which writes `urgent`, also writes a priority that it never uses.
            (None, Some(priority)) => self.same_priority(&element, priority)?,
            _ => {}
        }
        let mut transition = Transition { node: Self::named(element, id, name)?, priority: None, guard: None };
        let (mut level, mut is_timed) = (None, false);
        while let Some(label) = self.cursor.child()? {
            match label.name {
                "name" => transition.node.name = self.cursor.text(&label)?,
                "priority" => level = Some(label.integer(&self.cursor.tree(label)?.value()?)?),
                "timed" => {
                    self.is_pipe = true;
                    is_timed = self.cursor.tree(label)?.value()?.eq_ignore_ascii_case("true");
                }
                "rate" => self.cursor.skip()?,
                "condition" => transition.guard = Some(Box::new(self.cursor.tree(label)?)),
                "type" => match &*self.cursor.tree(label)?.value()? {
                    "" | "AND" => {}
                    kind => return Err(unsupported(&label, format!("transitions of the type `{kind:.40}`"))),
                },
                "delay" => {
                    let delay = self.cursor.tree(label)?;
                    let ends = delay.descendants().filter(|end| matches!(end.element.name, "cn" | "ci"));
                    if ends.map(Tree::value).collect::<Read<Vec<_>>>()? != ["0", "infty"] {
                        return Err(unsupported(&label, "time Petri nets (<delay>)"));
                    }
                }
                "toolspecific" if label.attribute("tool")?.is_some_and(|tool| tool == "StochasticPetriNet") => {
                    transition.priority = Some(self.stochastic_notes(label)?);
                }
                _ => self.other(label)?,
            }
        }
        if is_timed {
            self.first_timed.get_or_insert(element);
            transition.priority = Some(Priority { level: i64::MIN, is_immediate: false });
        } else if let Some(level) = level {
            transition.priority = Some(Priority { level, is_immediate: true });
        }
        self.parts.transitions.push(transition);
        Ok(())
    }

    /// ProM writes these as <property> elements, and some libraries as attributes.
    fn stochastic_notes(&mut self, element: Element<'a>) -> Read<Priority> {
        let [mut level, mut distribution] = element.attributes(["priority", "distributionType"])?;
        for property in self.cursor.tree(element)?.children {
            match property.element.attribute("key")?.as_deref() {
                Some("priority") => level = Some(property.value()?),
                Some("distributionType") => distribution = Some(property.value()?),
                _ => {}
            }
        }
        let is_immediate = distribution.is_some_and(|kind| kind.eq_ignore_ascii_case("immediate"));
        self.is_stochastic = true;
        if !is_immediate {
            self.first_timed.get_or_insert(element);
        }
        Ok(Priority { level: level.map_or(Ok(0), |level| element.integer(&level))?, is_immediate })
    }

    fn same_priority(&mut self, element: &Element, priority: Cow<'a, str>) -> Read<()> {
        if *self.foreign_priority.get_or_insert_with(|| priority.clone()) == priority {
            return Ok(());
        }
        Err(unsupported(element, "priorities in this form").hint("PIPE's <priority> and ProM's are read"))
    }

    fn arc(&mut self, element: Element<'a>) -> Read<()> {
        let [source, target, kind, weight, inscription] =
            element.attributes(["source", "target", "type", "weight", "inscription"])?;
        let (source, target) = (element.required("source", source)?, element.required("target", target)?);
        let kind = arc_kind(&element, kind.as_deref().unwrap_or(element.name))?;
        let mut arc = Arc { element, source, target, weight: 1, kind, inscription: None };
        let inscribed = self.weight(&element, &inscription.unwrap_or_default())?;
        let mut weight = self.amount(&element, &weight.unwrap_or_default())?.or(inscribed);
        while let Some(label) = self.cursor.child()? {
            match label.name {
                "inscription" | "weight" | "multiplicity" => {
                    let text = self.number_text(&label)?;
                    match self.weight(&label, &text)? {
                        Some(_) if weight.is_some() => return Err(label.fault("this arc has two weights")),
                        given => weight = weight.or(given),
                    }
                }
                "hlinscription" => arc.inscription = Some(Box::new(self.cursor.tree(label)?)),
                "type" | "arctype" | "arcType" | "nature" => {
                    let tree = self.cursor.tree(label)?;
                    let kind = match arc_kind(&label, &tree.value()?)? {
                        ArcKind::Inhibitor if label.name == "type" && tree.child("text").is_some() => ArcKind::ZeroTest,
                        kind => kind,
                    };
                    if arc.kind != ArcKind::Normal && arc.kind != kind {
                        return Err(label.fault("this arc has two types"));
                    }
                    arc.kind = kind;
                }
                _ => self.other(label)?,
            }
        }
        arc.weight = weight.unwrap_or(1);
        self.parts.arcs.push(arc);
        Ok(())
    }

    /// Where others write a weight, TAPAAL writes the ages that a token may have.
    fn weight(&mut self, element: &Element, text: &str) -> Read<Option<i64>> {
        if text.starts_with(['[', '(']) { any_age(element, text).map(|()| None) } else { self.amount(element, text) }
    }

    fn number_text(&mut self, element: &Element<'a>) -> Read<Cow<'a, str>> {
        let attribute = element.attribute("value")?;
        let label = self.cursor.label(element)?;
        self.is_pipe |= label.in_value && element.name == "inscription";
        match label.stray {
            Some(stray) if label.text.is_empty() => {
                Err(stray.fault(format!("expected a number in <text>, found <{}>", stray.name)))
            }
            _ => Ok(attribute.unwrap_or(label.text)),
        }
    }

    /// A number of tokens: `2`, PIPE's `Default,2`, or a constant. `None` for no text.
    fn amount(&mut self, element: &Element, text: &str) -> Read<Option<i64>> {
        if text.is_empty() {
            return Ok(None);
        }
        if text.contains("#(") || text.contains("cap(") {
            return Err(unsupported(element, "weights that depend on the marking"));
        }
        let words = text.split(',');
        if !text.starts_with(char::is_alphabetic) || words.clone().count() % 2 == 1 {
            return natural(element, self.constants.get(text).map_or(text, |value| value)).map(Some);
        }
        let mut amount = 0;
        for (class, count) in words.tuples() {
            let count = natural(element, count)?;
            if count > 0 {
                if amount > 0 || self.token_class.get_or_insert_with(|| class.trim().into()) != class.trim() {
                    let what = format!("PIPE's coloured nets (a second class of tokens, `{class:.40}`)");
                    return Err(unsupported(element, what));
                }
                amount = count;
            }
        }
        Ok(Some(amount))
    }

    /// An element that has no meaning here.
    fn other(&mut self, element: Element<'a>) -> Read<()> {
        let class = match element.name {
            "toolspecific" => return self.tool_notes(element),
            name if DECORATION.contains(&name) => return self.cursor.skip(),
            "guard" | "condition" => "guards on data",
            "delay" | "time" | "timing" | "interval" | "eft" | "lft" => "time Petri nets",
            "colorinterval" | "colorinvariant" => "timed-arc nets",
            "priority" => "priorities in this form",
            "module" | "instance" | "net" | "subnet" | "subprocess" | "subst" | "type" => "nets with modules",
            "inhibitor" | "reset" => "arcs of this kind",
            name if name.ends_with("Arc") || name.ends_with("arc") => "arcs of this kind",
            name => {
                let tree = self.cursor.tree(element)?;
                if let Some(node) =
                    tree.descendants().find(|one| matches!(one.element.name, "place" | "transition" | "arc"))
                {
                    return Err(node.element.fault(format!("a <{}> cannot stand here", node.element.name)));
                }
                if self.unknown_labels.len() < MOST_WARNINGS && self.unknown_labels.insert(name) {
                    self.parts.warnings.push(element.fault(format!("<{name}> is not known, and is ignored")).warning());
                }
                return Ok(());
            }
        };
        Err(unsupported(&element, format!("{class} (<{}>)", element.name)))
    }

    /// The notes on a node or an arc, in which some tools keep what the standard has no label for.
    fn tool_notes(&mut self, element: Element<'a>) -> Read<()> {
        for note in self.cursor.tree(element)?.descendants() {
            let key = note.element.attribute("key")?.unwrap_or(note.element.name.into()).to_ascii_lowercase();
            let is_harmless = match &*key {
                "priority" => self.same_priority(&note.element, note.value()?).map(|()| true)?,
                "capacity" => matches!(&*note.value()?, "" | "0" | "-1"),
                "guard" => matches!(&*note.value()?, "" | "true"),
                "inhibitor" | "reset" => note.value()? == "false",
                "arctype" => arc_kind(&note.element, &note.value()?)? == ArcKind::Normal,
                _ => true,
            };
            if !is_harmless {
                return Err(unsupported(&note.element, format!("a tool's own notes on `{key}`")));
            }
        }
        Ok(())
    }

    /// The inner net takes the place of its transition, whose two places it repeats under the same ids.
    fn flatten_subprocesses(&mut self) -> Read<()> {
        if self.subprocesses.is_empty() {
            return Ok(());
        }
        let Parts { places, transitions, arcs, .. } = &mut self.parts;
        let known: FxHashSet<_> = transitions.iter().map(|transition| &transition.node.id).collect();
        let ends: FxHashSet<_> =
            arcs.iter().flat_map(|arc| [(&arc.source, &arc.target), (&arc.target, &arc.source)]).collect();
        let (mut refined, mut repeated) = (FxHashSet::default(), FxHashSet::<usize>::default());
        for (page, inner) in &self.subprocesses {
            let id = page.attribute("id")?.unwrap_or_default();
            if !known.contains(&id) {
                return Err(page.fault(format!("this page holds a subprocess, but no transition has its id, `{id}`")));
            }
            repeated.extend(inner.iter().filter(|&&place| ends.contains(&(&id, &places[place].node.id))));
            refined.insert(id);
        }
        let mut positions = 0..;
        places.retain(|_| positions.next().is_some_and(|position: usize| !repeated.contains(&position)));
        transitions.retain(|transition| !refined.contains(&transition.node.id));
        arcs.retain(|arc| !refined.contains(&arc.source) && !refined.contains(&arc.target));
        Ok(())
    }

    /// Settles what depends on the dialect, which only the whole net shows.
    fn finish(mut self) -> Read<Parts<'a>> {
        let unstated = Priority { level: 0, is_immediate: !self.is_stochastic };
        for transition in &mut self.parts.transitions {
            transition.priority.get_or_insert(unstated);
        }
        for arc in &mut self.parts.arcs {
            if self.is_pipe && arc.kind == ArcKind::Inhibitor && arc.element.attribute("type")?.is_none() {
                arc.weight = 1;
            } else if arc.weight == 0 && !self.is_pipe {
                return Err(arc.element.fault("an arc's weight must be at least 1"));
            }
        }
        self.parts.warnings.extend(self.first_timed.as_ref().map(time_is_ignored));
        if !self.final_tokens.is_empty() {
            self.parts.final_markings.push(self.final_tokens);
        }
        Ok(self.parts)
    }
}
