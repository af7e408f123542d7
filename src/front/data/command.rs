//! What an arc tests and assigns.

use rustc_hash::FxHashMap;

use super::term::Term;
use crate::front::source::Span;
use crate::model::index_type;

index_type!(
    /// A command. The default does nothing.
    CommandId
);

/// The guard and the assignments that one process has written for one step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Statement {
    pub guard: Term,
    /// Each variable, with its new value. All read the values from before the step.
    pub updates: Vec<(Term, Term)>,
}

impl Statement {
    pub fn may_fault(&self) -> bool {
        !self.updates.is_empty() || self.guard.may_fault()
    }
}

/// What becomes of an arc when one of its statements is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnFault {
    /// It leads to ERROR instead.
    Fails,
    /// It cannot be taken.
    Excluded,
    /// It can be taken only then.
    Required,
}

/// The statements of the processes that move together along one arc.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Command {
    /// By their positions in [`Commands::statements`].
    pub statements: Vec<(usize, OnFault)>,
    /// The run ends in ERROR, though the arc leads to a state: that of the members that did not fail.
    pub fails: bool,
}

/// Equal commands have one number, so that the arcs that carry them can share their events.
#[derive(Debug)]
pub struct Commands {
    /// Each with the first place where it is written.
    pub statements: Vec<(Statement, Span)>,
    commands: Vec<Command>,
    of_statements: FxHashMap<Statement, CommandId>,
    numbers: FxHashMap<Command, CommandId>,
}

impl CommandId {
    pub const NONE: Self = Self(0);
}

impl Default for Commands {
    fn default() -> Self {
        let numbers = FxHashMap::from_iter([(Command::default(), CommandId::NONE)]);
        Self { statements: Vec::new(), commands: vec![Command::default()], of_statements: <_>::default(), numbers }
    }
}

impl Commands {
    /// The command that is this statement alone.
    pub fn of_statement(&mut self, mut statement: Statement, at: &Span) -> CommandId {
        if statement.guard.as_number().is_some_and(|number| number != 0) {
            if statement.updates.is_empty() {
                return CommandId::NONE;
            }
            statement.guard = Term::TRUE;
        }
        if let Some(&known) = self.of_statements.get(&statement) {
            return known;
        }
        let command = self.number(Command { statements: vec![(self.statements.len(), OnFault::Fails)], fails: false });
        self.statements.push((statement.clone(), at.clone()));
        self.of_statements.insert(statement, command);
        command
    }

    pub fn number(&mut self, command: Command) -> CommandId {
        *self.numbers.entry(command).or_insert_with_key(|command| {
            self.commands.push(command.clone());
            CommandId::new(self.commands.len() - 1)
        })
    }

    pub fn get(&self, command: CommandId) -> &Command {
        &self.commands[command.index()]
    }

    /// Where the command has a guard, if it has one.
    pub fn guard_of(&self, command: CommandId) -> Option<&Span> {
        let mut own = self.get(command).statements.iter().map(|&(statement, _)| &self.statements[statement]);
        own.find(|(statement, _)| statement.guard != Term::TRUE).map(|(_, at)| at)
    }
}
