//! A text uses only some features, so that those meet each other often and the rest do not drown them.

use super::Tape;

/// Each with the percentage of texts that may use it.
const FEATURES: &[(&str, usize)] = &[
    ("ends", 45),
    ("errors", 25),
    ("indices", 40),
    ("aliases", 35),
    ("hiding", 45),
    ("renaming", 50),
    ("priority", 25),
    ("modifiers", 20),
    ("counters", 25),
    ("copies", 35),
    ("any", 25),
    ("parameters", 15),
    ("guards", 15),
    ("weights", 10),
    ("resets", 10),
    ("variables", 25),
    ("channels", 15),
    ("broadcast", 15),
    ("idle", 20),
    ("families", 30),
    ("each", 50),
    ("chosen", 30),
    ("lemmas", 30),
    ("matches", 40),
    ("live", 40),
];

#[derive(Clone, Copy)]
pub struct Features(u32);

fn bit(name: &str) -> u32 {
    1 << FEATURES.iter().position(|(other, _)| *other == name).unwrap_or_else(|| panic!("no feature is named `{name}`"))
}

impl Features {
    /// `QUIPU_FEATURES=copies,-any` gives every text the first and none the second.
    pub fn new(bytes: &[u8]) -> Self {
        let mut tape = Tape(bytes.iter());
        let mut features =
            Self(FEATURES.iter().filter(|(_, percent)| tape.chance(*percent)).map(|(name, _)| bit(name)).sum());
        for name in std::env::var("QUIPU_FEATURES").unwrap_or_default().split_terminator(',') {
            features.0 = name.strip_prefix('-').map_or_else(|| features.0 | bit(name), |name| features.0 & !bit(name));
        }
        if ["guards", "variables", "broadcast"].iter().any(|name| features.has(name)) {
            features.take("modifiers");
        }
        if features.has("parameters") {
            features.take("any");
            features.0 |= bit("copies");
        }
        features
    }

    pub fn has(self, name: &str) -> bool {
        self.0 & bit(name) != 0
    }

    /// Whether it had the feature, which it no longer has.
    pub fn take(&mut self, name: &str) -> bool {
        let had = self.has(name);
        self.0 &= !bit(name);
        had
    }

    /// The weight of a choice that needs the feature.
    pub fn weight(self, name: &str, weight: usize) -> usize {
        if self.has(name) { weight } else { 0 }
    }
}
