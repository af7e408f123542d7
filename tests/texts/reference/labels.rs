//! Matching, renaming and hiding of labels.

use crate::syntax::{Hiding, Label, Relabelling};

/// A hidden action is `name#` inside its process, and `name#N` once it belongs to the Nth hiding of the system.
pub fn is_hidden(event: &str) -> bool {
    event.contains('#')
}

/// Whether the label is the event's leading segments.
pub fn begins(event: &str, label: &str) -> bool {
    event.strip_prefix(label).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')) && !is_hidden(event)
}

pub fn matches(event: &str, labels: &[Label]) -> bool {
    labels.iter().any(|label| begins(event, label))
}

/// All that an event becomes. The longest old label that matches decides.
pub fn relabel(event: &str, pairs: &Relabelling) -> Vec<Label> {
    match pairs.iter().map(|(_, old)| old).filter(|old| begins(event, old)).max_by_key(|old| old.len()) {
        None => vec![event.into()],
        Some(longest) => {
            let chosen = pairs.iter().filter(|(_, old)| old == longest);
            chosen.map(|(new, old)| format!("{new}{}", &event[old.len()..])).collect()
        }
    }
}

pub fn hides(hiding: &Hiding, event: &str) -> bool {
    match hiding {
        Hiding::These(labels) => matches(event, labels),
        Hiding::AllBut(labels) => !matches(event, labels) && !is_hidden(event),
    }
}
