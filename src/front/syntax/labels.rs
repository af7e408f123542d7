//! Interned words and labels. Labels form a tree, so a prefix of a label is one of its ancestors.

use std::fmt::Write;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::index_type;

index_type!(
    /// An identifier.
    Word
);
index_type!(
    /// A dotted action name, or a local state's name with its indices.
    Label
);

impl Label {
    /// The label with no segments, which begins every other.
    pub const EMPTY: Self = Self(0);
}

/// What stands between two dots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Number(i32),
    Word(Word),
}

/// What an expression yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Number(i32),
    /// Never a lone number.
    Label(Label),
}

#[derive(Debug)]
struct Node {
    parent: Label,
    segment: Segment,
    /// `EMPTY` ends both lists.
    first_child: Label,
    next_sibling: Label,
}

/// Every word and label met so far.
#[derive(Debug)]
pub struct Labels {
    words: Vec<Box<str>>,
    word_numbers: FxHashMap<Box<str>, Word>,
    nodes: Vec<Node>,
    /// The children of labels with more than `FEW`; the others are found along their list.
    children: FxHashMap<(Label, Segment), Label>,
}

const FEW: usize = 6;

impl Default for Labels {
    fn default() -> Self {
        let none = Label::EMPTY;
        let root = Node { parent: none, segment: Segment::Number(0), first_child: none, next_sibling: none };
        Self { words: vec![], word_numbers: <_>::default(), nodes: vec![root], children: <_>::default() }
    }
}

impl Labels {
    pub fn word(&mut self, text: &str) -> Word {
        self.word_numbers.get(text).copied().unwrap_or_else(|| {
            let word = Word::new(self.words.len());
            self.words.push(text.into());
            self.word_numbers.insert(text.into(), word);
            word
        })
    }

    /// How many labels there are.
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn spelling(&self, word: Word) -> &str {
        &self.words[word.index()]
    }

    /// The label with one more segment.
    pub fn child(&mut self, parent: Label, segment: Segment) -> Label {
        let (mut last, mut next) = (Label::EMPTY, self.nodes[parent.index()].first_child);
        let mut seen = 0;
        while next != Label::EMPTY && seen < FEW {
            if self.nodes[next.index()].segment == segment {
                return next;
            }
            (last, next, seen) = (next, self.nodes[next.index()].next_sibling, seen + 1);
        }
        let label = Label::new(self.nodes.len());
        if seen == FEW {
            let known = *self.children.entry((parent, segment)).or_insert(label);
            if known != label {
                return known;
            }
        }
        self.nodes.push(Node { parent, segment, first_child: Label::EMPTY, next_sibling: next });
        match last {
            Label::EMPTY => self.nodes[parent.index()].first_child = label,
            _ => self.nodes[last.index()].next_sibling = label,
        }
        label
    }

    /// The label that is this word alone.
    pub fn of_word(&mut self, word: Word) -> Label {
        self.child(Label::EMPTY, Segment::Word(word))
    }

    /// The label that prints as this text.
    pub fn parse(&mut self, text: &str) -> Label {
        text.split('.').fold(Label::EMPTY, |label, piece| {
            let number = piece.parse().ok().filter(|number: &i32| number.to_string() == piece);
            let segment = number.map_or_else(|| Segment::Word(self.word(piece)), Segment::Number);
            self.child(label, segment)
        })
    }

    pub fn join(&mut self, prefix: Label, label: Label) -> Label {
        self.graft(label, Label::EMPTY, prefix)
    }

    /// The label with its prefix `old` replaced.
    pub fn graft(&mut self, label: Label, old: Label, new: Label) -> Label {
        if old == new {
            return label;
        }
        let tail = self.prefixes(label).take_while(|&prefix| prefix != old);
        let tail: SmallVec<[_; 8]> = tail.map(|prefix| self.last(prefix)).collect();
        tail.into_iter().rev().fold(new, |label, segment| self.child(label, segment))
    }

    /// The label and its ancestors, longest first, without `EMPTY`.
    pub fn prefixes(&self, label: Label) -> impl Iterator<Item = Label> + '_ {
        std::iter::successors(Some(label), |label| Some(self.nodes[label.index()].parent))
            .take_while(|&label| label != Label::EMPTY)
    }

    /// The label and all known labels that begin with it.
    pub fn extensions(&self, label: Label) -> impl Iterator<Item = Label> + '_ {
        let mut pending: SmallVec<[_; 8]> = smallvec::smallvec![label];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            let node = &self.nodes[next.index()];
            let sibling = if next == label { Label::EMPTY } else { node.next_sibling };
            pending.extend([sibling, node.first_child].into_iter().filter(|&other| other != Label::EMPTY));
            Some(next)
        })
    }

    pub fn last(&self, label: Label) -> Segment {
        self.nodes[label.index()].segment
    }

    pub fn segments(&self, label: Label) -> SmallVec<[Segment; 8]> {
        let mut segments: SmallVec<_> = self.prefixes(label).map(|prefix| self.last(prefix)).collect();
        segments.reverse();
        segments
    }

    /// The words of a label, from the last to the first.
    pub fn words(&self, label: Label) -> impl Iterator<Item = Word> + '_ {
        self.prefixes(label).filter_map(|prefix| match self.last(prefix) {
            Segment::Word(word) => Some(word),
            _ => None,
        })
    }

    /// The label as a variable holds it.
    pub fn value(&self, label: Label) -> Value {
        match self.nodes[label.index()] {
            Node { parent: Label::EMPTY, segment: Segment::Number(number), .. } => Value::Number(number),
            _ => Value::Label(label),
        }
    }

    /// The label with one more index. As in LTSA, `L['a.b]` and `L['a]['b]` are the same.
    pub fn extend(&mut self, label: Label, value: Value) -> Label {
        match value {
            Value::Number(number) => self.child(label, Segment::Number(number)),
            Value::Label(tail) => self.join(label, tail),
        }
    }

    /// `a.1.b`
    pub fn text(&self, label: Label) -> String {
        let mut text = String::with_capacity(24);
        self.write(&mut text, label);
        text
    }

    /// Appends [`Labels::text`].
    pub fn write(&self, text: &mut String, label: Label) {
        for (position, segment) in self.segments(label).into_iter().enumerate() {
            text.push_str(if position == 0 { "" } else { "." });
            self.write_segment(text, segment);
        }
    }

    /// `L[1][b]`
    pub fn state_text(&self, name: Label) -> String {
        let mut text = String::new();
        for (position, segment) in self.segments(name).into_iter().enumerate() {
            text.push_str(if position == 0 { "" } else { "[" });
            self.write_segment(&mut text, segment);
            text.push_str(if position == 0 { "" } else { "]" });
        }
        text
    }

    pub fn value_text(&self, value: Value) -> String {
        match value {
            Value::Number(number) => number.to_string(),
            Value::Label(label) => self.text(label),
        }
    }

    fn write_segment(&self, text: &mut String, segment: Segment) {
        match segment {
            Segment::Number(number) => write!(text, "{number}").expect("a string takes any text"),
            Segment::Word(word) => text.push_str(self.spelling(word)),
        }
    }
}

/// Things by label. One label may name several, and one thing may have several labels.
#[derive(Debug)]
pub struct Index<T>(pub Vec<(Label, T)>);

impl<T: Copy + Ord> FromIterator<(Label, T)> for Index<T> {
    fn from_iter<I: IntoIterator<Item = (Label, T)>>(entries: I) -> Self {
        Self(entries.into_iter().sorted_unstable().dedup().collect())
    }
}

pub fn exactly<T: Copy>(entries: &[(Label, T)], label: Label) -> impl Iterator<Item = T> {
    let from = &entries[entries.partition_point(|&(other, _)| other < label)..];
    from.iter().take_while(move |&&(other, _)| other == label).map(|&(_, thing)| thing)
}

impl<T: Copy> Index<T> {
    /// What has a label that begins with this one.
    pub fn under(&self, label: Label, labels: &Labels) -> Vec<T> {
        labels.extensions(label).flat_map(|longer| exactly(&self.0, longer)).collect()
    }

    /// What has this very label, or failing that, one that begins with it.
    pub fn closest(&self, label: Label, labels: &Labels) -> Vec<T> {
        Some(self.exactly(label)).filter(|found| !found.is_empty()).unwrap_or_else(|| self.under(label, labels))
    }

    pub fn exactly(&self, label: Label) -> Vec<T> {
        exactly(&self.0, label).collect()
    }

    pub fn labels(&self) -> impl Iterator<Item = Label> + Clone {
        self.0.iter().map(|&(label, _)| label)
    }
}
