//! What the nodes of a net are called in properties and traces.

use rustc_hash::{FxHashMap, FxHashSet};

use super::parts::Named;

fn breaks_a_trace(letter: char) -> bool {
    letter.is_whitespace() || letter.is_control() || "()^\"".contains(letter)
}

/// A different name for each node of one kind, and the names in the file that had to be respelled.
///
/// A node goes by its name, made into one word, unless that could mean another node. Then it goes by its id.
pub(super) fn choose(nodes: &[&Named], is_id: impl Fn(&str) -> bool) -> (Vec<String>, Vec<(String, usize)>) {
    let word =
        |node: &&Named| (!node.name.is_empty() && node.name != node.id).then(|| node.name.replace(breaks_a_trace, "_"));
    let words: Vec<_> = nodes.iter().map(word).collect();
    let mut uses = FxHashMap::<&str, usize>::default();
    for word in words.iter().flatten() {
        *uses.entry(word).or_default() += 1;
    }
    let is_taken = |text: &str| is_id(text) || uses.contains_key(text);
    let (mut names, mut respelled, mut invented) = (Vec::new(), Vec::new(), FxHashSet::default());
    for (index, (node, word)) in nodes.iter().zip(&words).enumerate() {
        if let Some(word) = word.as_ref().filter(|word| uses[word.as_str()] == 1 && !is_id(word)) {
            if *word != node.name && !is_id(&node.name) {
                respelled.push((node.name.to_string(), index));
            }
            names.push(word.clone());
        } else if reads_back(&node.id, is_taken) {
            names.push(node.id.to_string());
        } else {
            let word = node.id.replace(breaks_a_trace, "_");
            let mut name = word.clone();
            while is_taken(&name) || !invented.insert(name.clone()) {
                name = format!("{name}_{index}");
            }
            names.push(name);
        }
    }
    (names, respelled)
}

/// Whether the id fits between quotes, and no trace could take it for another name and what follows that.
fn reads_back(id: &str, is_name: impl Fn(&str) -> bool) -> bool {
    id.match_indices(breaks_a_trace)
        .all(|(at, letter)| at > 0 && !letter.contains(char::is_control) && !is_name(&id[..at]))
        && !id.ends_with(char::is_whitespace)
}
