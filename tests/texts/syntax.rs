//! The syntax tree of a random text. `print` spells it for quipu, and `reference` runs it.

pub type Name = &'static str;

/// Segments joined by dots, as traces print them: `x.e.1`.
pub type Label = String;

#[derive(Clone, Debug, Default)]
pub struct Text {
    pub parameters: Option<Parameters>,
    /// The values that `-D` gives.
    pub defines: Vec<(Name, i64)>,
    pub variables: Vec<Variable>,
    pub processes: Vec<Process>,
    pub counters: Vec<Counter>,
    pub channels: Vec<Channel>,
    /// Each uses only earlier ones. The last is the target.
    pub composites: Vec<Composite>,
    pub idle: Vec<Label>,
    pub fluents: Vec<Fluent>,
    pub durations: Vec<Duration>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug)]
pub struct Parameters {
    pub names: Vec<Name>,
    pub assumption: Option<Comparison>,
}

/// A constant, or a parameter plus a constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size(pub Option<Name>, pub i64);

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    /// `[i:0..1]`
    pub is_array: bool,
    /// Its range is `0..last`.
    pub last: i64,
    pub initial: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number(i64),
    /// An index, or a parameter of a process.
    Index(Name),
    Variable(Name, Option<Box<Expr>>),
    Compare(Comparison),
    Not(Box<Expr>),
    Binary(Box<Expr>, Name, Box<Expr>),
}

#[derive(Clone, Debug)]
pub enum Segment {
    Word(Name),
    Set(Vec<Name>),
    Value(Expr),
    /// `[name:0..last]`
    Range(Name, i64),
    /// `[name = VARIABLE]`
    Binding(Name, Expr),
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub is_reaction: bool,
    /// The constant part of `when`.
    pub guard: Option<Expr>,
    /// The part of `when` that reads variables and counts.
    pub test: Option<Expr>,
    pub action: Vec<Segment>,
    /// Each variable, with its new value.
    pub updates: Vec<(Expr, Expr)>,
    pub next: Body,
}

#[derive(Clone, Debug)]
pub enum Body {
    Stop,
    End,
    Error,
    Local(Name, Option<Expr>),
    Choice(Vec<Branch>),
    If(Expr, Box<Body>, Option<Box<Body>>),
    Sequence(Vec<Name>, Box<Body>),
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: Name,
    /// `[i:0..last]`
    pub last: Option<i64>,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Modifier {
    Property,
    Minimal,
    Deterministic,
    Compose,
}

#[derive(Clone, Debug)]
pub enum Hiding {
    These(Vec<Label>),
    AllBut(Vec<Label>),
}

/// Pairs of a new label and an old one.
pub type Relabelling = Vec<(Label, Label)>;

#[derive(Clone, Debug)]
pub struct Process {
    pub modifier: Option<Modifier>,
    pub name: Name,
    /// The default of its parameter `K`.
    pub parameter: Option<i64>,
    pub body: Body,
    pub locals: Vec<Local>,
    pub extension: Vec<Label>,
    pub relabelling: Relabelling,
    pub hiding: Option<Hiding>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Up(i64),
    Down(i64),
    Zero,
    Reset,
}

#[derive(Clone, Debug)]
pub struct Counter {
    pub name: Name,
    pub initial: Size,
    pub max: Option<Size>,
    pub clauses: Vec<(Change, Label)>,
}

#[derive(Clone, Debug)]
pub struct Channel {
    pub name: Name,
    /// `None` is `any`.
    pub size: Option<usize>,
    pub is_unordered: bool,
    pub put: Name,
    pub get: Name,
    pub lose: Option<Name>,
}

#[derive(Clone, Debug)]
pub enum Part {
    Process(Name, Option<Expr>),
    Composite(Name),
    Counter(Name),
    Channel(Name),
    Parallel(Vec<Part>),
    Labelled(Vec<Name>, Box<Part>),
    Shared(Vec<Name>, Box<Part>),
    Relabelled(Box<Part>, Relabelling),
    /// `forall [n:0..1] PART`
    Forall(Box<Part>),
    /// `None` is `any`.
    Copies(Option<Size>, Box<Part>),
}

#[derive(Clone, Debug)]
pub enum Priority {
    High(Vec<Label>),
    Low(Vec<Label>),
}

#[derive(Clone, Debug)]
pub struct Composite {
    pub modifier: Option<Modifier>,
    pub name: Name,
    pub parts: Vec<Part>,
    pub priority: Option<Priority>,
    pub hiding: Option<Hiding>,
}

#[derive(Clone, Debug)]
pub struct Fluent {
    pub name: Name,
    pub on: Label,
    pub off: Label,
    pub initially: bool,
}

#[derive(Clone, Debug)]
pub struct Duration {
    pub label: Label,
    pub low: i64,
    pub high: i64,
}

/// A local state, perhaps only of the processes with one name or one prefix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StateName {
    pub owner: Option<Name>,
    pub state: Label,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Count(Vec<Label>),
    Time,
    At(StateName),
    Tokens(Name),
    /// A parameter, a variable or an element of an array.
    Value(Label),
}

pub type Sum = Vec<(i64, Term)>;

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub sum: Sum,
    pub relation: Name,
    pub constant: i64,
}

/// A condition or a temporal formula. Operators go by their spellings.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Compare(Comparison),
    Enabled(Vec<Label>),
    Fluent(Name),
    /// `deadlock`, `terminated`, `stuck` or `ERROR`.
    Ending(Name),
    /// The step that led here was one of these events.
    Happened(Vec<Label>),
    Unary(Name, Box<Formula>),
    /// `AU` and `EU` stand for `A[p U q]` and `E[p U q]`.
    Binary(Box<Formula>, Name, Box<Formula>),
}

#[derive(Clone, Debug, Default)]
pub struct Interval {
    pub labels: Vec<Label>,
    pub without: Vec<Label>,
    pub condition: Option<Formula>,
}

#[derive(Clone, Debug)]
pub enum Tail {
    End(Interval),
    Forever(Interval, Fairness),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fairness {
    None,
    /// Of these events, or of all if there are none.
    Weak(Vec<Label>),
    Strong(Vec<Label>),
    /// What `assert` assumes.
    Choice,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Never(Vec<Label>),
    Eventually(Vec<Label>),
    AtMost(Vec<Label>, i64),
    Precedes(Vec<Label>, Vec<Label>),
    LeadsTo(Vec<Label>, Vec<Label>),
    Alternates(Vec<Label>, Vec<Label>),
}

#[derive(Clone, Debug)]
pub enum Scope {
    Global,
    Before(Vec<Label>),
    Until(Vec<Label>),
    After(Vec<Label>),
    Between(Vec<Label>, Vec<Label>),
    AfterUntil(Vec<Label>, Vec<Label>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Regex {
    Empty,
    Any,
    Event(Vec<Label>),
    Then(Box<Regex>, Box<Regex>),
    Or(Box<Regex>, Box<Regex>),
    /// With `*`, `+` or `?`.
    Repeat(Box<Regex>, char),
}

/// `from A to B`
pub type Stretch = (Vec<Label>, Vec<Label>);

#[derive(Clone, Debug)]
pub enum Property {
    DeadlockFree,
    ErrorFree,
    /// With its spelling: `always`, `ltl []` or `ctl AG`.
    Always(Name, Formula),
    Possibly(Formula),
    /// `ctl EF C`, which may have counts.
    Reachable(Formula),
    Finally(Formula),
    During(Stretch, Formula),
    Never(Vec<Interval>, Option<Tail>),
    Pattern(Pattern, Scope, Fairness),
    InfinitelyOften(Vec<Label>, Fairness),
    ProgressOfAll,
    /// The actions after `if`, and those that must progress.
    Progress(Option<Vec<Label>>, Vec<Label>),
    Ltl(Formula, Fairness),
    Assert(Formula),
    Ctl(Formula),
    Max(Sum, Option<Stretch>),
    Min(Sum, Option<Stretch>),
    Each(Name, Box<Property>),
    NeverMatches(Regex, Vec<Label>),
    AlwaysMatches(Regex, Vec<Label>),
    QuasiLive,
    Live,
}

#[derive(Clone, Debug)]
pub enum Declaration {
    Plain,
    Lemma,
    /// The text that declares its whole family, which is empty for all members but the first.
    Family(String),
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub property: Property,
    pub declaration: Declaration,
}

impl Branch {
    pub fn new(action: Vec<Segment>, next: Body) -> Self {
        Self { is_reaction: false, guard: None, test: None, action, updates: Vec::new(), next }
    }
}

impl Text {
    pub fn process(&self, name: Name) -> &Process {
        self.processes.iter().find(|process| process.name == name).unwrap()
    }

    pub fn target(&mut self) -> &mut Composite {
        self.composites.last_mut().unwrap()
    }
}

impl Formula {
    /// Itself and all that is inside it.
    pub fn subformulas(&self) -> Vec<&Formula> {
        match self {
            Self::Unary(_, inner) => [vec![self], inner.subformulas()].concat(),
            Self::Binary(left, _, right) => [vec![self], left.subformulas(), right.subformulas()].concat(),
            _ => vec![self],
        }
    }

    pub fn negated(&self) -> Self {
        Self::Unary("!", Box::new(self.clone()))
    }
}
