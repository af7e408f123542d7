//! Where each part of a state lies among its 64-bit words.

use itertools::Itertools;

use crate::model::{AutomatonId, Marking, Network, Place, PlaceId, StateId};

/// A counter's value is an `i64` that is never negative.
const WIDEST: u32 = 63;
/// After this many widenings, counters that are no wider than the full one grow with it. A net
/// whose places fill one by one is thus repacked a few times, and not once per place.
const SINGLE_WIDENINGS: u32 = 6;

/// Some adjacent bits of one word.
#[derive(Clone, Copy, Debug, Default)]
pub struct Field {
    pub word: usize,
    pub shift: u32,
    /// The greatest value: all ones.
    pub top: u64,
}

impl Field {
    #[inline(always)]
    pub fn get(self, state: &[u64]) -> u64 {
        (state[self.word] >> self.shift) & self.top
    }

    #[inline(always)]
    pub fn set(self, state: &mut [u64], value: u64) {
        state[self.word] = state[self.word] & !self.mask() | value << self.shift;
    }

    /// The sum must fit.
    #[inline(always)]
    pub fn add(self, state: &mut [u64], change: i64) {
        state[self.word] = state[self.word].wrapping_add(change.cast_unsigned() << self.shift);
    }

    #[inline(always)]
    pub fn mask(self) -> u64 {
        self.top << self.shift
    }

    pub fn width(self) -> u32 {
        self.top.count_ones()
    }
}

/// How a place's tokens are read.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    /// The field holds their number.
    Count(Field),
    /// There is one when the field holds this local state.
    Is(Field, u32),
}

/// The fields of a state: the mark of ERROR, the counters, then each automaton's local state, or
/// with copies a count per local state. A process that has failed is in the state past its last.
#[derive(Clone, Debug)]
pub struct Layout {
    words: usize,
    fields: Vec<Field>,
    first_fields: Vec<usize>,
    slots: Vec<Slot>,
    widenings: u32,
}

fn bits(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

impl Layout {
    /// A tight layout that holds the initial marking.
    pub fn new(network: &Network, initial: &Marking) -> Self {
        // Bits that would be spare in a single word save widenings.
        let least = (48 / (network.counters().len() + 4 * network.automata().len()).max(1)).max(1) as u32;
        let mut widths = vec![u32::from(network.can_fail())];
        let counters = &initial.tokens[..network.counters().len()];
        widths.extend(counters.iter().map(|tokens| bits(tokens.cast_unsigned()).max(least)));
        for id in network.automaton_ids() {
            let automaton = network.automaton(id);
            if automaton.is_single() {
                widths.push(bits(automaton.states.len() as u64 + u64::from(automaton.can_fail()) - 1));
            } else {
                let size = initial.tokens[network.place_of(id, StateId::INITIAL).index()];
                widths.extend(automaton.states.iter().map(|_| bits(size.cast_unsigned())));
            }
        }
        Self::of_widths(network, &widths, 0)
    }

    fn of_widths(network: &Network, widths: &[u32], widenings: u32) -> Self {
        let (mut word, mut used) = (0, 0);
        let allocate = |&width: &u32| {
            if width == 0 {
                return Field::default();
            }
            if used + width > u64::BITS {
                (word, used) = (word + 1, 0);
            }
            used += width;
            Field { word, shift: used - width, top: (1 << width) - 1 }
        };
        let fields: Vec<_> = widths.iter().map(allocate).collect();
        let mut next = 1 + network.counters().len();
        let mut slots: Vec<_> = fields[1..next].iter().copied().map(Slot::Count).collect();
        let mut first_fields = Vec::new();
        for automaton in network.automata() {
            first_fields.push(next);
            let states = automaton.states.len();
            if automaton.is_single() {
                slots.extend((0..states).map(|state| Slot::Is(fields[next], StateId::new(state).0)));
                next += 1;
            } else {
                slots.extend(fields[next..next + states].iter().copied().map(Slot::Count));
                next += states;
            }
        }
        Self { words: word + 1, fields, first_fields, slots, widenings }
    }

    /// A layout in which the place can hold `value`, unless no place can.
    pub fn widened(&self, network: &Network, place: PlaceId, value: u64) -> Option<Self> {
        if bits(value) > WIDEST {
            return None;
        }
        let mut widths: Vec<_> = self.fields.iter().map(|field| field.width()).collect();
        let field = match network.place(place) {
            Place::Counter(index) => 1 + index,
            Place::State(id, state) => self.first_fields[id.index()] + state.index(),
        };
        let full = widths[field];
        let wider = (2 * full).clamp(bits(value), WIDEST);
        widths[field] = wider;
        if self.widenings >= SINGLE_WIDENINGS {
            let counters = &mut widths[1..=network.counters().len()];
            counters.iter_mut().filter(|width| **width <= full).for_each(|width| *width = wider);
        }
        Some(Self::of_widths(network, &widths, self.widenings + 1))
    }

    /// A function that writes a state of a narrower layout into zeroed words.
    pub fn repacking(&self, narrower: &Self) -> impl Fn(&[u64], &mut [u64]) + use<> {
        // Fields that stay side by side move as one.
        let pairs = narrower.fields.iter().copied().zip(self.fields.iter().copied());
        let runs = pairs.coalesce(|(old, new), (next_old, next_new)| {
            let follows = |next: Field, run: Field| next.word == run.word && next.shift == run.shift + old.width();
            if follows(next_old, old) && follows(next_new, new) {
                Ok((Field { top: old.top | next_old.top << old.width(), ..old }, new))
            } else {
                Err(((old, new), (next_old, next_new)))
            }
        });
        let runs: Vec<_> = runs.collect();
        move |state, packed| runs.iter().for_each(|(old, new)| packed[new.word] |= old.get(state) << new.shift)
    }

    /// Packs an initial marking.
    pub fn pack(&self, initial: &Marking) -> Vec<u64> {
        let mut state = vec![0; self.words];
        for (slot, &tokens) in self.slots.iter().zip(&initial.tokens) {
            if let Slot::Count(field) = slot {
                field.add(&mut state, tokens);
            }
        }
        state
    }

    /// The length of a state.
    #[inline]
    pub fn words(&self) -> usize {
        self.words
    }

    /// Holds 1 once the run has reached ERROR.
    #[inline]
    pub fn failure(&self) -> Field {
        self.fields[0]
    }

    /// The local state of a single automaton.
    #[inline]
    pub fn local(&self, automaton: AutomatonId) -> Field {
        self.fields[self.first_fields[automaton.index()]]
    }

    #[inline]
    pub fn slot(&self, place: PlaceId) -> Slot {
        self.slots[place.index()]
    }

    /// The field in which a place's tokens are found.
    #[inline]
    pub fn field(&self, place: PlaceId) -> Field {
        let (Slot::Count(field) | Slot::Is(field, _)) = self.slot(place);
        field
    }

    #[inline]
    pub fn tokens(&self, state: &[u64], place: PlaceId) -> i64 {
        match self.slot(place) {
            Slot::Count(field) => field.get(state).cast_signed(),
            Slot::Is(field, local) => i64::from(field.get(state) == u64::from(local)),
        }
    }
}
