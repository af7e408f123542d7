//! The properties that are one word, and speak of all the places or all the events.

use std::sync::Arc;

use itertools::Itertools;

use super::environment::Lowered;
use super::syntax::tree::GlobalKind;
use super::vocabulary::Vocabulary;
use crate::front::net::Workflow;
use crate::front::source::Span;
use crate::model::{
    Condition, Ctl, EventSet, Global, Linear, Named, Network, Paths, PlaceId, Progress, Query, merge_terms,
};

pub fn query(kind: GlobalKind, names: &Vocabulary, span: &Span) -> Lowered<Query> {
    let network = &*names.network;
    let refused = |needs: &str| span.error(format!("`{}` needs {needs}", span.text()));
    Ok(match kind {
        GlobalKind::Safe => {
            let targets = names.net.as_ref().and_then(|net| net.targets.clone());
            let error = || refused("the targets of a .spec file").hint("`one_safe` says that no place has two tokens");
            Query::always(!targets.ok_or_else(error)?)
        }
        GlobalKind::Sound => Query::Global(Global::Sound { sink: workflow(names, span)?.sink }),
        GlobalKind::OneSafe => {
            let mut sums = places(names).into_iter().map(|place| place.item).collect_vec();
            let copies = network.automaton_ids().filter(|&id| !network.automaton(id).is_single());
            sums.extend(copies.flat_map(|id| network.places_of(id)).map(|place| vec![PlaceId::new(place)]));
            Query::always(Condition::all(sums.iter().map(|places| !Condition::at_least(sum(places), 2))))
        }
        GlobalKind::StablePlace if names.net.is_none() && places(names).is_empty() => {
            return Err(refused("a net, or a model with counters"));
        }
        GlobalKind::StablePlace => Query::Global(Global::StablePlace(changes(network, places(names)))),
        // These say the same, in forms that the engines take for each value of the parameters.
        GlobalKind::QuasiLive if network.has_parameters() => {
            let can_happen =
                |action: Named<_>| Ctl::Eventually(Paths::Some, Ctl::State(Condition::Enabled(action.item)).into());
            Query::Ctl(Ctl::All(actions(names).into_iter().map(can_happen).collect()))
        }
        GlobalKind::QuasiLive => Query::Global(Global::QuasiLive(actions(names).into())),
        GlobalKind::Live if network.has_parameters() => {
            let required = actions(names).into_iter().map(|action| action.item).collect();
            Query::Progress(Progress { trigger: None, required })
        }
        GlobalKind::Live => Query::Global(Global::Live(actions(names).into())),
    })
}

/// The network that `sound` is about.
pub fn started(names: &Vocabulary, span: &Span) -> Lowered<Arc<Network>> {
    Ok(Arc::new(workflow(names, span)?.started(&names.network)))
}

fn workflow(names: &Vocabulary, span: &Span) -> Lowered<Workflow> {
    if names.net.as_ref().is_none_or(|net| net.targets.is_some() || net.folding.is_some()) {
        return Err(span.error("`sound` needs a workflow net in PNML, without colours"));
    }
    Workflow::of(&names.network).map_err(|fault| {
        let hint = "a workflow net has one source place, one sink place, and every node on a path between them";
        span.error(format!("this is not a workflow net: {fault}")).hint(hint)
    })
}

pub fn describe(kind: GlobalKind) -> &'static str {
    match kind {
        GlobalKind::Safe => "No run from any initial marking may reach one of the file's targets.",
        GlobalKind::Sound => {
            "From one token in the source, the sink can always still be marked, no other token is left when it is, and \
             every transition can fire."
        }
        GlobalKind::OneSafe => "No run may put two tokens in one place.",
        GlobalKind::QuasiLive => "Each event must happen in some run.",
        GlobalKind::Live => "No run may reach a point after which some event can never happen again.",
        GlobalKind::StablePlace => "Some place must keep its number of tokens in every run.",
    }
}

fn sum(places: &[PlaceId]) -> Linear {
    Linear { tokens: places.iter().map(|&place| (place, 1)).collect(), ..Linear::default() }
}

/// A place of a coloured net counts with all its colours together, and so does a transition.
fn places(names: &Vocabulary) -> Vec<Named<Vec<PlaceId>>> {
    if let Some(folding) = names.net.as_ref().and_then(|net| net.folding.as_ref()) {
        return folding.places.clone();
    }
    let counters = names.network.counters().iter().zip((0..).map(PlaceId));
    // A parameter of an FSP model is a number, though the network keeps it in a counter.
    let counters = counters.filter(|&(_, place)| names.net.is_some() || names.network.parameter(place).is_none());
    counters.map(|(counter, place)| Named { name: counter.name.clone(), item: vec![place] }).collect()
}

/// The events that properties can see, by name.
fn actions(names: &Vocabulary) -> Vec<Named<EventSet>> {
    if let Some(folding) = names.net.as_ref().and_then(|net| net.folding.as_ref()) {
        let action = |one: &Named<Vec<_>>| Named { name: one.name.clone(), item: one.item.iter().copied().collect() };
        return folding.transitions.iter().map(action).collect();
    }
    let network = &names.network;
    let visible = network.event_ids().filter(|&event| !network.event(event).internal);
    let by_name = visible.into_group_map_by(|&event| &network.event(event).name);
    let actions = by_name.into_iter().sorted_unstable_by_key(|(_, events)| events[0]);
    actions.map(|(name, events)| Named { name: name.clone(), item: events.into_iter().collect() }).collect()
}

/// For each sum of places, a condition that can be reached exactly if the sum can change.
fn changes(network: &Network, sums: Vec<Named<Vec<PlaceId>>>) -> Arc<[Named<Condition>]> {
    let mut owner = vec![None; network.place_count()];
    for (number, places) in sums.iter().enumerate() {
        places.item.iter().for_each(|place| owner[place.index()] = Some(number));
    }
    let (mut changers, mut is_transferred) = (vec![Vec::new(); sums.len()], vec![false; sums.len()]);
    for (id, event) in network.event_ids().zip(network.events()) {
        let mut changes =
            event.effects.iter().filter_map(|one| Some((owner[one.counter.index()]?, one.change))).collect();
        merge_terms(&mut changes);
        changes.into_iter().for_each(|(number, _)| changers[number].push(id));
        for number in event.transfers.iter().filter_map(|transfer| owner[transfer.place.index()]) {
            is_transferred[number] = true;
        }
    }
    let initial = network.initial_tokens(&[]);
    let change = |((places, changers), is_transferred): ((Named<Vec<PlaceId>>, Vec<_>), bool)| {
        // Whether a transfer changes anything depends on the marking.
        let item = if is_transferred {
            let first: i64 = places.item.iter().map(|place| initial[place.index()]).sum();
            Condition::any([
                Condition::at_least(sum(&places.item), first + 1),
                !Condition::at_least(sum(&places.item), first),
            ])
        } else {
            Condition::Enabled(changers.into_iter().collect())
        };
        Named { name: places.name, item }
    };
    sums.into_iter().zip(changers).zip(is_transferred).map(change).collect()
}
