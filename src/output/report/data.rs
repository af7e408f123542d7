//! Variables and channels, read back from the places that they were lowered to.

use rustc_hash::FxHashMap;

use super::words;
use crate::model::{Automaton, Contents, Linear, Network, PlaceId, Role};

const MOST_MESSAGES: usize = 8;

/// A variable or a channel, by its position in the network's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Datum {
    Variable(usize),
    Channel(usize),
}

impl Datum {
    pub fn all(network: &Network) -> impl Iterator<Item = Self> + use<> {
        (0..network.variables.len()).map(Self::Variable).chain((0..network.channels.len()).map(Self::Channel))
    }

    pub fn name(self, network: &Network) -> &str {
        match self {
            Self::Variable(index) => &network.variables[index].name,
            Self::Channel(index) => &network.channels[index].name,
        }
    }

    /// The sums whose values make up its own.
    pub fn sums(self, network: &Network) -> &[Linear] {
        match self {
            Self::Variable(index) => std::slice::from_ref(&network.variables[index].value),
            Self::Channel(index) => {
                let (Contents::Queue(sums) | Contents::Bag(sums)) = &network.channels[index].contents;
                sums
            }
        }
    }

    pub fn values(self, network: &Network, tokens: &[i64]) -> Vec<i128> {
        self.sums(network).iter().map(|sum| sum.tokens_value(&|place| tokens[place.index()])).collect()
    }

    /// `3`, or a channel's messages such as `[a, b ×2]`, given the values of its sums.
    pub fn text(self, network: &Network, values: &[i128]) -> String {
        let Self::Channel(index) = self else { return values[0].to_string() };
        let held = messages(network, index, values);
        let texts = held.iter().map(|&(message, count)| {
            let message = if message.is_empty() { "message" } else { message };
            if count == 1 { message.to_owned() } else { format!("{message} ×{count}") }
        });
        format!("[{}]", words::some_of(texts, held.len(), MOST_MESSAGES, ", "))
    }
}

/// What a channel holds, oldest first if it keeps an order, and how many of each.
pub fn messages<'a>(network: &'a Network, channel: usize, values: &[i128]) -> Vec<(&'a str, i128)> {
    let (channel, held) = (&network.channels[channel], values.iter().enumerate().filter(|&(_, &value)| value > 0));
    match channel.contents {
        Contents::Queue(_) => held.map(|(_, &number)| (channel.messages[number as usize - 1].as_str(), 1)).collect(),
        Contents::Bag(_) => held.map(|(message, &count)| (channel.messages[message].as_str(), count)).collect(),
    }
}

/// Whether the user wrote it, and it is not made for a check or for data.
pub fn is_users(automaton: &Automaton) -> bool {
    matches!(automaton.role, Role::Process | Role::Property)
}

/// The variable or channel that each place of the lowering belongs to.
pub fn owners(network: &Network) -> FxHashMap<PlaceId, Datum> {
    let mut owners = FxHashMap::default();
    for datum in Datum::all(network) {
        owners.extend(datum.sums(network).iter().flat_map(|sum| &sum.tokens).map(|&(place, _)| (place, datum)));
    }
    // No sum mentions the state for 0 or for an empty queue, or the counter of a length. Those go by name.
    let named: FxHashMap<_, _> = Datum::all(network).map(|datum| (datum.name(network), datum)).collect();
    for id in network.automaton_ids().filter(|&id| !is_users(network.automaton(id))) {
        if let Some(&datum) = named.get(network.automaton(id).name.as_str()) {
            owners.extend(network.places_of(id).map(|place| (PlaceId::new(place), datum)));
        }
    }
    let lengths = network.counters().iter().enumerate().filter_map(|(place, counter)| {
        match named.get(counter.name.as_str())? {
            Datum::Variable(_) => None,
            &channel => Some((PlaceId::new(place), channel)),
        }
    });
    owners.extend(lengths);
    owners
}
