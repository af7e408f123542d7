//! TAPAAL's files, in which each <net> is a component, and shared nodes join them.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::page::{self, Constants};
use super::parts::{Named, Parts, Place, Reference, unsupported};
use super::xml::{Cursor, Element, Read, Tree};

/// What stands outside the components.
#[derive(Default)]
pub(super) struct Shared<'a> {
    places: FxHashMap<Cow<'a, str>, Place<'a>>,
    transitions: FxHashSet<Cow<'a, str>>,
    declarations: Vec<Tree<'a>>,
    stochastic: Option<Element<'a>>,
}

impl<'a> Shared<'a> {
    pub fn read(&mut self, cursor: &mut Cursor<'a>, element: Element<'a>, constants: &Constants<'a>) -> Read<()> {
        match element.name {
            "declaration" => self.declarations.push(cursor.tree(element)?),
            "feature" => {
                let [game, stochastic] = element.attributes(["isGame", "isStochastic"])?;
                if game.is_some_and(|game| game == "true") {
                    return Err(unsupported(&element, "games"));
                }
                self.stochastic = stochastic.filter(|value| value == "true").map(|_| element);
                cursor.skip()?;
            }
            _ => {
                let node = page::shared_node(cursor, element, constants)?;
                self.places.extend(node.places.into_iter().map(|place| (place.node.name.clone(), place)));
                self.transitions.extend(node.transitions.into_iter().map(|transition| transition.node.name));
            }
        }
        Ok(())
    }
}

/// One net of all the active components. As in TAPAAL's queries, a node that is not shared answers to
/// `COMPONENT.NODE`. A shared node that no active component has is left out.
pub(super) fn compose<'a>(components: Vec<Parts<'a>>, mut shared: Shared<'a>) -> Parts<'a> {
    let id = components.iter().map(|component| &component.id).join("+");
    let mut whole = Parts { id, declarations: shared.declarations, ..Parts::default() };
    whole.warnings.extend(shared.stochastic.as_ref().map(page::time_is_ignored));
    let shared_places: FxHashSet<_> = shared.places.keys().cloned().collect();
    let mut seen_transitions = FxHashSet::default();
    let is_alone = components.len() == 1;
    for mut component in components {
        let prefix = component.id.clone();
        let qualify = |id: &mut Cow<str>| *id = format!("{prefix}.{id}").into();
        component.arcs.iter_mut().flat_map(|arc| [&mut arc.source, &mut arc.target]).for_each(qualify);
        // Gives the node the id by which the whole net knows it, and lets its component's arcs find it.
        let mut rename = |node: &mut Named<'a>, is_shared: bool, is_place: bool| {
            let mut local = node.id.clone();
            qualify(&mut local);
            if is_shared {
                node.id = node.name.clone();
            } else if !is_alone {
                node.id = local;
                return;
            }
            whole.references.push(Reference { element: node.element, is_place, id: local, target: node.id.clone() });
        };
        component.places.retain_mut(|place| {
            let is_shared = shared_places.contains(&place.node.name);
            rename(&mut place.node, is_shared, true);
            let Some(declared) = shared.places.remove(&place.node.name) else { return !is_shared };
            place.initial = declared.initial;
            place.sort = declared.sort.or(place.sort.take());
            place.coloured_marking = declared.coloured_marking.or(place.coloured_marking.take());
            true
        });
        component.transitions.retain_mut(|transition| {
            let is_shared = shared.transitions.contains(&transition.node.name);
            rename(&mut transition.node, is_shared, false);
            !is_shared || seen_transitions.insert(transition.node.name.clone())
        });
        whole.append(component);
    }
    drop_plain_colours(&mut whole);
    whole
}

/// TAPAAL gives a plain net the one colour `dot`, beside its plain labels.
fn drop_plain_colours(parts: &mut Parts) {
    let mut sorts = parts.places.iter().filter_map(|place| place.sort.as_ref());
    if sorts.all(|sort| sort.value().is_ok_and(|name| name == "dot")) {
        parts.places.iter_mut().for_each(|place| (place.sort, place.coloured_marking) = (None, None));
        parts.arcs.iter_mut().for_each(|arc| arc.inscription = None);
    }
}
