//! Finds a network's events and places by the names that users write.

use std::sync::Arc;

use itertools::{Either, Itertools};

use super::environment::{Bindings, Environment, Lowered};
use crate::front::fsp::places::{Counted, Member, PlaceNames};
use crate::front::fsp::{Program, Target};
use crate::front::net::{Net, Node};
use crate::front::source::Diagnostic;
use crate::front::syntax::labels::{Index, Label, Labels, exactly};
use crate::front::syntax::tree::Pattern;
use crate::model::{EventId, Network, PlaceId};

/// Adds the likeliest label that was meant: a near miss, or one that has this one inside it.
pub fn advise<T: Copy>(index: &Index<T>, error: Diagnostic, unknown: Label, labels: &Labels) -> Diagnostic {
    let (wanted, length) = (labels.text(unknown), labels.prefixes(unknown).count());
    let names = index.labels();
    let heads = names
        .clone()
        .map(|label| labels.prefixes(label).collect_vec().into_iter().nth_back(length - 1).unwrap_or(label));
    let inner = format!(".{wanted}.");
    if let Some(longer) = names.clone().map(|label| labels.text(label)).find(|name| format!("{name}.").contains(&inner))
    {
        return error.hint(format!("labels match from their start; did you mean `{}`?", written(&longer)));
    }
    let examples = names.take(4).map(|label| format!("`{}`", written(&labels.text(label)))).join(", ");
    let error = if examples.is_empty() { error } else { error.hint(format!("there are, for example, {examples}")) };
    error.suggest(&written(&wanted), heads.dedup().map(|label| written(&labels.text(label))))
}

/// A printed name as a property spells it: `a[1].b`, or in quotes if it is not FSP.
pub fn written(name: &str) -> String {
    let is_word = |piece: &str| {
        piece.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && piece.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    let pieces = name.split('.').map(|piece| match piece.parse::<i32>() {
        Ok(number) if number.to_string() == piece => Some(format!("[{piece}]")),
        _ => is_word(piece).then(|| format!(".{piece}")),
    });
    pieces.collect::<Option<String>>().map_or_else(|| quoted(name), |text| text.trim_start_matches('.').into())
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The names of one network.
#[derive(Debug)]
pub struct Vocabulary {
    pub network: Arc<Network>,
    pub events: Index<EventId>,
    /// The labels that inner hiding has taken away.
    pub hidden: Index<()>,
    /// Hidden actions have been taken for one another, which fairness would notice.
    pub merged_hidden: bool,
    /// What it was compiled from, unless it is a net.
    pub program: Option<Arc<Program>>,
    pub net: Option<Arc<Net>>,
    places: Places,
}

#[derive(Debug)]
enum Places {
    Net(Index<PlaceId>),
    /// The names are gathered when first needed.
    Processes(Vec<Member>, std::sync::OnceLock<PlaceNames>),
}

impl Vocabulary {
    pub fn of_processes(program: Arc<Program>, target: Target) -> Self {
        let Target { network, actions, members, merged_hidden, .. } = target;
        let visible = actions.iter().zip(network.event_ids()).filter(|(action, _)| !action.is_hidden());
        Self {
            events: visible.map(|(action, event)| (action.label, event)).collect(),
            hidden: actions.iter().filter(|action| action.is_hidden()).map(|action| (action.label, ())).collect(),
            places: Places::Processes(members, <_>::default()),
            merged_hidden,
            program: Some(program),
            net: None,
            network: Arc::new(network),
        }
    }

    /// A net, whose transitions and places may go by other names as well as their own.
    pub fn of_net(net: &Arc<Net>, labels: &mut Labels) -> Self {
        fn index<'a, T: Copy + Ord>(
            own: impl Iterator<Item = (&'a String, T)>,
            others: &[(&str, T)],
            labels: &mut Labels,
        ) -> Index<T> {
            let own: Index<T> = own.map(|(name, thing)| (labels.parse(name), thing)).collect();
            let others = others.iter().map(|(name, thing)| (labels.parse(name), *thing));
            others.filter(|&(label, _)| exactly(&own.0, label).next().is_none()).chain(own.0.iter().copied()).collect()
        }
        let network = Arc::clone(&net.network);
        let (events, places): (Vec<_>, Vec<_>) = net.aliases().partition_map(|(name, node)| match node {
            Node::Transition(event) => Either::Left((name, event)),
            Node::Place(place) => Either::Right((name, place)),
        });
        let shown = if net.hides_own_names { 0 } else { usize::MAX };
        let own_places = network.counters().iter().map(|counter| &counter.name).zip((0..).map(PlaceId)).take(shown);
        let own_events = network.events().iter().map(|event| &event.name).zip(network.event_ids()).take(shown);
        Self {
            events: index(own_events, &events, labels),
            hidden: Index(Vec::new()),
            merged_hidden: false,
            program: None,
            net: Some(Arc::clone(net)),
            places: Places::Net(index(own_places, &places, labels)),
            network,
        }
    }

    /// Whether this place is that of a `param`.
    pub fn has_parameter(&self, place: PlaceId) -> bool {
        place.index() < self.network.counters().len() && self.network.parameter(place).is_some()
    }

    /// The weight of each place in `at` or `tokens` of these names.
    pub fn places(
        &self,
        patterns: &[Pattern],
        bindings: &Bindings,
        env: &mut Environment,
        counted: &mut Counted,
    ) -> Lowered<Vec<(PlaceId, i64)>> {
        let index = match &self.places {
            Places::Net(index) => index,
            Places::Processes(members, names) => {
                let names = names.get_or_init(|| PlaceNames::new(members, env.labels_mut()));
                return env.count(names, patterns, bindings, counted);
            }
        };
        let mut found = Vec::new();
        for pattern in patterns {
            for (label, _) in env.expand(pattern, bindings)? {
                let places = index.closest(label, env.labels());
                if places.is_empty() {
                    let error = pattern.span.error(format!("no place is called `{}`", env.labels().text(label)));
                    return Err(advise(index, error, label, env.labels()));
                }
                env.spend(4 * places.len(), &pattern.span)?;
                found.extend(places);
            }
        }
        Ok(found.into_iter().sorted_unstable().dedup().map(|place| (place, 1)).collect())
    }
}
