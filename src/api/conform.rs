//! Whether the recorded runs of a program are runs of its model.

use std::io::Read;
use std::rc::Rc;
use std::time::Instant;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::engine::Budget;
use crate::engine::replay::monitor::{MOST_STATES, Monitor, Outgrown, States};
use crate::front::load::Observation;
use crate::front::log::{self, Entry};
use crate::front::source::Diagnostic;
use crate::model::{Marking, Network};
use crate::output::report::end::Offers;
use crate::output::report::{Case, CaseStatus, Conformance, Misfit};
use crate::portfolio::Stop;
use crate::{Design, Options};

/// So many of a `copies(any)` are more than any log can tell from any other number.
const PLENTY: i64 = 1 << 40;
/// Lines between two looks at the limits.
const LINES_PER_LOOK: u64 = 1 << 12;
/// Other spellings of events that are remembered. A log may have a new one on each line.
const MOST_SPELLINGS: usize = 100_000;
const MOST_REFUSALS: usize = 4;

impl Design {
    /// Reads a log as a stream, and follows each of its cases until an event does not fit. Messages call it `name`.
    ///
    /// `observe` has the labels of the events that the log records. By default those are all but the hidden ones.
    ///
    /// ```
    /// use quipu::{Design, Options, Selection, Verdict};
    ///
    /// let design = Design::parse("door", "DOOR = (open -> close -> DOOR).", &Selection::default())?;
    /// let found = design.conform("log", "open\nclose\nclose\n".as_bytes(), None, &Options::default())?;
    /// assert_eq!(found.verdict(), Verdict::Violated);
    /// let misfit = found.cases[0].misfit.as_ref().unwrap();
    /// assert_eq!((misfit.line, &misfit.possible[..]), (3, &["open".to_owned()][..]));
    /// # Ok::<(), quipu::Diagnostic>(())
    /// ```
    pub fn conform(
        &self,
        name: &str,
        log: impl Read,
        observe: Option<&str>,
        options: &Options,
    ) -> Result<Conformance, Diagnostic> {
        let (network, started) = (&*self.model().unfolded()?.replayed_network(), Instant::now());
        let observation = self.model().unfolded()?.observation(observe)?;
        let observed = network
            .event_ids()
            .filter(|&id| !network.event(id).internal && observation.includes(&network.event(id).name));
        let by_name = observed.into_group_map_by(|&id| network.event(id).name.as_str());
        let (names, symbols): (Vec<_>, Vec<_>) =
            by_name.into_iter().sorted_unstable_by_key(|(_, events)| events[0]).unzip();
        let mut spellings: FxHashMap<_, _> = network.events().iter().map(|event| (event.name.clone(), None)).collect();
        spellings.extend(names.iter().zip(0..).map(|(&name, symbol)| (name.to_owned(), Some(symbol))));
        let is_event = |text: &str| network.events().iter().any(|event| event.name == text);
        let budget = Budget::alone(options.timeout.saturating_sub(options.spent), 1, options.memory);
        let mut reader = Reader {
            network,
            options,
            observation: observe.map(|_| observation),
            monitor: Monitor::new(network, symbols, &budget),
            names,
            spellings,
            start: start(network)?,
            positions: FxHashMap::default(),
            latest: 0,
            states: Vec::new(),
            result: Conformance::new(&self.name, self.model().target(), name),
        };
        let mut entries = 0_u64;
        log::read(name, log, is_event, |entry| {
            entries += 1;
            let stop =
                entries.is_multiple_of(LINES_PER_LOOK).then(|| options.limit_reached(started.elapsed())).flatten();
            match stop.and_then(|stop| options.cause(stop)) {
                Some(cause) => reader.result.stopped = Some(format!("{cause} at line {}", entry.line)),
                None => reader.read(&entry)?,
            }
            Ok(reader.result.stopped.is_none())
        })?;
        reader.finish()
    }
}

fn start(network: &Network) -> Result<States, Diagnostic> {
    let places = network.parameters().iter().map(|parameter| parameter.place);
    if let Some(place) = places.clone().find(|&place| !network.is_supply(place) || !network.preferred.is_empty()) {
        return Err(Diagnostic::error(format!(
            "what fits this model depends on the size of `{}`",
            network.place_name(place)
        ))
        .hint("give each parameter a value with -D, and write copies(N) for a copies(any)"));
    }
    Ok(Rc::new(vec![Marking::initial(network, &places.map(|place| (place, PLENTY)).collect_vec())]))
}

struct Reader<'a> {
    network: &'a Network,
    options: &'a Options,
    /// Given only if the user chose the events.
    observation: Option<Observation>,
    monitor: Monitor<'a>,
    /// By symbol.
    names: Vec<&'a str>,
    /// `None` for an event that is not observed.
    spellings: FxHashMap<String, Option<usize>>,
    start: States,
    /// Of each case in `states` and in the result.
    positions: FxHashMap<String, usize>,
    latest: usize,
    states: Vec<States>,
    result: Conformance,
}

impl Reader<'_> {
    fn read(&mut self, entry: &Entry) -> Result<(), Diagnostic> {
        let Some(symbol) = self.symbol(entry)? else {
            self.result.left_out += 1;
            self.result.first_left_out.get_or_insert_with(|| (entry.line, entry.event.into()));
            return Ok(());
        };
        let position = self.position(entry.case);
        self.result.cases[position].events += 1;
        if self.result.cases[position].status != CaseStatus::Fits {
            return Ok(());
        }
        let misfit = match self.monitor.advance(&mut self.states[position], symbol) {
            Ok(true) => return Ok(()),
            Ok(false) => Ok(self.misfit(&self.states[position], symbol, entry.line)),
            Err(outgrown) => Err(match outgrown {
                Outgrown::States => format!("the model may be in more than {MOST_STATES} states (observe more events)"),
                Outgrown::Memory => self.options.cause(Stop::OutOfMemory).unwrap_or_default(),
                Outgrown::Time => self.options.cause(Stop::OutOfTime).unwrap_or_default(),
                Outgrown::Count => "a counter passed 63 bits".into(),
            }),
        };
        self.states[position] = Rc::clone(&self.start);
        let case = &mut self.result.cases[position];
        match misfit {
            Ok(misfit) => (case.status, case.misfit) = (CaseStatus::Misfit, Some(Box::new(misfit))),
            Err(cause) => (case.status, case.note) = (CaseStatus::Unknown, format!("line {}: {cause}", entry.line)),
        }
        Ok(())
    }

    fn symbol(&mut self, entry: &Entry) -> Result<Option<usize>, Diagnostic> {
        if let Some(&symbol) = self.spellings.get(entry.event) {
            return Ok(symbol);
        }
        let plain = log::plain_spelling(entry.event);
        let symbol = match self.spellings.get(&plain) {
            Some(&symbol) => symbol,
            None if plain.is_empty() || self.observation.as_ref().is_some_and(|chosen| !chosen.includes(&plain)) => {
                return Ok(None);
            }
            None => return Err(self.no_such_event(entry.line, entry.event).suggest(&plain, &self.names)),
        };
        if self.spellings.len() < self.network.events().len() + MOST_SPELLINGS {
            self.spellings.insert(entry.event.into(), symbol);
        }
        Ok(symbol)
    }

    fn no_such_event(&self, line: u64, event: &str) -> Diagnostic {
        let shown = &event[..event.floor_char_boundary(80)];
        log::error(&self.result.log, line, format!("the model has no event `{}`", shown.escape_debug())).hint(
            if has_columns(event) {
                "a log has one event on each line, or is CSV with a column `event`, or JSON Lines with such a field"
            } else {
                "--observe names the events that matter, and leaves out the rest"
            },
        )
    }

    fn position(&mut self, case: &str) -> usize {
        if self.result.cases.get(self.latest).is_none_or(|latest| latest.name != case) {
            self.latest = self.positions.get(case).copied().unwrap_or(self.states.len());
        }
        if self.latest == self.states.len() {
            self.positions.insert(case.into(), self.latest);
            self.states.push(Rc::clone(&self.start));
            self.result.cases.push(Case::new(case));
        }
        self.latest
    }

    fn misfit(&self, states: &States, symbol: usize, line: u64) -> Misfit {
        let (monitor, network) = (&self.monitor, self.network);
        let possible = (0..self.names.len()).filter(|&other| monitor.allows(states, other) == Ok(true));
        let mut refusals = Vec::new();
        for state in states.iter().take(MOST_REFUSALS * MOST_REFUSALS) {
            let mut offers = Offers::new(network, state);
            let sentence =
                |&event| if state.failed { "nothing follows ERROR".into() } else { offers.of(event).sentence() };
            refusals.extend(monitor.events(symbol).iter().map(sentence));
        }
        Misfit {
            line,
            event: self.names[symbol].into(),
            possible: possible.map(|other| self.names[other].into()).collect(),
            refusals: refusals.into_iter().unique().take(MOST_REFUSALS).collect(),
        }
    }

    fn finish(mut self) -> Result<Conformance, Diagnostic> {
        // `observe` must not turn a table that was not understood into a log without events.
        if let Some((line, event)) = &self.result.first_left_out
            && self.states.is_empty()
            && has_columns(event)
            && !self.spellings.contains_key(event)
        {
            return Err(self.no_such_event(*line, event));
        }
        if self.result.stopped.is_some() {
            for case in self.result.cases.iter_mut().filter(|case| case.status == CaseStatus::Fits) {
                (case.status, case.note) = (CaseStatus::Unknown, "the log was not read to its end".into());
            }
        }
        Ok(self.result)
    }
}

fn has_columns(line: &str) -> bool {
    line.contains([',', ';', '\t', '|', ' ']) || line.starts_with(['[', '{'])
}
