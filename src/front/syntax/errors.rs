//! Says in the user's words why text does not parse.

use itertools::Itertools;
use pest::error::{Error, ErrorVariant, InputLocation};

use super::grammar::{Rule, code};
use crate::front::source::{Diagnostic, Source};

const DECLARATIONS: &str = "const range set property counter check bound lemma duration fluent assert constraint progress \
                            minimal deterministic menu param var channel idle";
/// Words that begin a declaration only in MTSA.
const MTSA: &str = "ltl_property controller controllerSpec checkCompatibility optimistic pessimistic abstract clousure \
                    component probabilistic mdp starenv plant def eTS uTS distribution updatingController";
const PROPERTIES: &str = "deadlock_free error_free sound one_safe quasi_live live has_stable_place \
    always possibly finally from never infinitely eventually ltl ctl progress max min";

pub fn explain(source: &Source, start: Rule, error: &Error<Rule>) -> Diagnostic {
    let (InputLocation::Pos(position) | InputLocation::Span((position, _))) = error.location;
    let mut expected = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => positives.clone(),
        ErrorVariant::CustomError { .. } => Vec::new(),
    };
    let (before, after) = source.text().split_at(position);
    let found = token(after);
    let place = ErrorSite { before, after, found, expected: &expected.clone() };

    // Whatever may go on after any name or number only clutters the list.
    let optional = [
        Rule::index,
        Rule::open_index,
        Rule::arguments,
        Rule::parameters,
        Rule::semicolon,
        Rule::sign,
        Rule::k_else,
        Rule::extension,
        Rule::relabelling,
        Rule::hiding,
        Rule::priority,
        Rule::update,
        Rule::k_do,
        Rule::k_by,
        Rule::reacts,
        Rule::quantifier,
    ];
    let in_label = expected.contains(&Rule::index) && expected.contains(&Rule::dot);
    let needed = |rule: &Rule| !(optional.contains(rule) || in_label && matches!(rule, Rule::dot | Rule::backslash));
    if expected.iter().any(needed) {
        expected.retain(needed);
    }
    if start == Rule::file && expected.len() > 1 {
        expected.retain(|&rule| rule != Rule::EOI);
    }
    let mut wanted: Vec<_> = expected.into_iter().rev().map(phrase).unique().collect();
    wanted.sort_by_key(|phrase| !phrase.starts_with('`'));
    let seen = match found {
        "" => "the end of the text".into(),
        "\u{FFFD}" => "a byte that is not UTF-8".into(),
        "\0" => "a zero byte".into(),
        _ if !found.is_ascii() || found.contains(char::is_control) => {
            let code = found.chars().map(|letter| format!("U+{:04X}", u32::from(letter))).join(" ");
            format!("`{}` ({code})", found.escape_debug())
        }
        _ => format!("`{found}`"),
    };
    let message = match wanted.split_last() {
        None => format!("did not expect {seen} here"),
        Some((only, [])) => format!("expected {only}, found {seen}"),
        Some((last, others)) => format!("expected {} or {last}, found {seen}", others.join(", ")),
    };
    let last = || code(before).filter(|(_, byte)| !byte.is_ascii_whitespace()).last().map_or(0, |(at, _)| at + 1);
    let start = if found.is_empty() { last() } else { position };
    place.advise(source.span(start..start + found.len()).error(message))
}

/// The word or the mark that the text begins with.
fn token(text: &str) -> &str {
    let word = text.chars().take_while(|&letter| letter.is_ascii_alphanumeric() || letter == '_').take(60).count();
    let pair = ["->", "||", "..", "::", "==", "&&", "<<", ">>", "=>"].iter().any(|mark| text.starts_with(mark));
    &text[..if pair { 2 } else { text.ceil_char_boundary(word.max(1)) }]
}

struct ErrorSite<'a> {
    before: &'a str,
    after: &'a str,
    found: &'a str,
    expected: &'a [Rule],
}

impl ErrorSite<'_> {
    fn expects(&self, rule: Rule) -> bool {
        self.expected.contains(&rule)
    }

    fn is_mtsa(&self) -> bool {
        let begins = self.expects(Rule::declaration) || self.expects(Rule::EOI);
        let is_maybe = self.after.strip_prefix('?').is_some_and(|rest| rest.trim_start().starts_with(['-', '.', '[']));
        begins && MTSA.split_whitespace().contains(&self.found) || is_maybe && self.expects(Rule::arrow)
    }

    /// Whether the line begins with this keyword.
    fn declares(&self, keyword: &str) -> bool {
        self.before.lines().next_back().and_then(|line| line.split_whitespace().next()) == Some(keyword)
    }

    /// Adds the likeliest cause.
    fn advise(&self, error: Diagnostic) -> Diagnostic {
        let lower_case = self.found.starts_with(|letter: char| letter.is_ascii_lowercase());
        let upper_case = self.found.starts_with(|letter: char| letter.is_ascii_uppercase());
        let hint = match self.found {
            "\0" => "save the file as UTF-8, or as UTF-16 with a byte-order mark",
            "“" | "”" => "use straight quotes: `\"`",
            "→" => "write an arrow as `->`",
            "–" | "—" | "−" => "write a plain `-`",
            _ if !self.found.is_ascii() => "outside comments and quotes, only ASCII letters and marks are allowed",
            "\"" => "a name in quotes must be closed on the same line",
            _ if self.is_mtsa() => {
                let message = format!("`{}` is from MTSA's dialect of FSP, which is not read", self.found);
                return Diagnostic { message, ..error }.hint(match self.found {
                    "ltl_property" => "write `assert` to check a formula, or `constraint` to impose it",
                    _ => "quipu has no maybe-transitions, controller synthesis, probabilities, scenarios or `def`",
                });
            }
            "!" | "?" if self.expects(Rule::arrow) => "a message is part of the label: `send[3]`, and `recv[m:0..3]`",
            "?" if self.expects(Rule::operator) => {
                "there is no `?:`; write two branches with `when`, or `C * A + !C * B`"
            }
            "{" if self.expects(Rule::arrow) && self.before.trim_end().ends_with("do") => {
                "an update follows an action, with no arrow between: `a do {X = 1} -> P`"
            }
            "{" if self.declares("var") => "one expression gives all the first values: `var A[i:0..1] : 0..3 = i + 1`",
            "," if self.declares("var") => "each variable has a `var` of its own",
            _ if lower_case && self.expects(Rule::channel_clause) => {
                "a channel looks like `channel Data size 2 put send get recv lose drop`"
            }
            "=" | ";" | "}" if self.expects(Rule::colon) && self.declares("var") => {
                "a variable needs a range: `var X : 0..3 = 1`"
            }
            "=" if self.declares("param") => {
                "a parameter has no value; write `param N assume N >= 1`, or `const N = 3`"
            }
            _ if self.expects(Rule::assignment)
                || self.expects(Rule::becomes) && self.unclosed().is_some_and(|open| open.1 == '{') =>
            {
                "an update looks like `do {X = X + 1, A[i] = 0}`"
            }
            ";" if self.expects(Rule::close_set) => "assignments are separated by `,`, and all happen at once",
            _ if self.before.trim_end().ends_with(" do") && self.expects(Rule::open_set) => {
                "an update goes in braces: `a do {X = 1} -> P`"
            }
            _ if self.expects(Rule::k_leads) => {
                let first = self.before.split_whitespace().next_back().unwrap_or("");
                let general = "a property begins with a word such as `always` or `never`, or is like `a leads to b`";
                return error.hint(general).suggest(first, PROPERTIES.split(' '));
            }
            "|" | ")" | "," | "." if self.expects(Rule::arrow) && !self.expects(Rule::close) => {
                "a branch ends in a process, whose name begins with a capital letter: `a -> b -> P`"
            }
            "." if self.before.ends_with("..") => "a range has two dots: `0..3`",
            "{" if self.expects(Rule::body) && self.before.trim_end().ends_with('=') => {
                "a set is declared as `set S = {a, b}`, and actions go in parentheses: `P = ({a, b} -> P).`"
            }
            "(" if self.expects(Rule::label) || self.expects(Rule::branch) => {
                "a branch begins with an action; parentheses hold a whole choice, after `=` or `->`"
            }
            "||" if self.expects(Rule::term) || self.expects(Rule::terms) => {
                "`||` stands between two processes, and nothing comes before this one"
            }
            "when" if self.expects(Rule::body) => "`when` only begins a branch: write `a -> (when (x) b -> P)`",
            "=" if self.expects(Rule::hiding) => {
                "this looks like a new definition, but the one before it is unfinished"
            }
            "if" | "then" | "else" | "when" | "forall" | "exists"
                if self.expects(Rule::label) || self.expects(Rule::lower) =>
            {
                "this word is reserved; an action of that name goes in double quotes"
            }
            _ if lower_case && self.before.ends_with(']') && self.expects(Rule::dot) => {
                "the parts of a label are joined by dots, as in `a[1].b`"
            }
            _ if self.expects(Rule::becomes) && !self.expects(Rule::arrow) && self.found != "->" => {
                "the name of a definition is followed by `=`"
            }
            "->" if self.expects(Rule::becomes) => "a definition looks like `P = (a -> P).`",
            "->" if self.expects(Rule::close) => "only an action can stand before `->`; actions begin in lower case",
            "||" if self.expects(Rule::bar) => "`|` separates branches; `||` belongs in a composite: `||S = (P || Q).`",
            "|" if self.expects(Rule::parallel) => "processes are composed with `||`",
            "=" if self.expects(Rule::operator) && self.unclosed().is_some() => "`==` compares two values",
            _ if lower_case && self.expects(Rule::declaration) => {
                let general = "the names of processes begin with a capital letter, and comments with `//`";
                return error.hint(general).suggest(self.found, DECLARATIONS.split(' '));
            }
            _ if lower_case
                && (self.expects(Rule::upper) || self.expects(Rule::parameter) || self.expects(Rule::local)) =>
            {
                "the names of processes, parameters, constants, ranges and sets begin with a capital letter"
            }
            _ if self.expects(Rule::hiding) && self.expects(Rule::comma) && upper_case => {
                "put `,` before another local state, or end the process above with `.`"
            }
            _ if self.expects(Rule::hiding) && self.found == ")" => "this `)` has no `(`",
            _ if self.expects(Rule::hiding) && self.found == "|" => {
                "all the branches of a choice go in one pair of parentheses"
            }
            _ if self.expects(Rule::hiding) => "a definition ends with `.`",
            _ if self.expects(Rule::local) => "after the last local state, write `.` and not `,`",
            _ if self.expects(Rule::body) && lower_case && self.after.contains("->") => {
                "actions go in parentheses: `P = (a -> P).`"
            }
            _ if self.expects(Rule::bar) && (lower_case || self.found == "{") => "is a `|` missing before this branch?",
            _ if self.expects(Rule::declaration) => {
                "a process looks like `P = (a -> b -> P).`, and comments begin with `//`"
            }
            _ if self.expects(Rule::arrow) => "actions are joined by `->`, as in `a -> b -> P`",
            _ => {
                let closes = [Rule::close, Rule::close_index, Rule::close_set].iter().any(|&rule| self.expects(rule));
                return match self.unclosed().filter(|_| closes) {
                    Some((line, bracket)) => error.hint(format!("the `{bracket}` on line {line} is still open")),
                    None if self.expects(Rule::condition) || self.expects(Rule::formula) => {
                        error.hint("a condition looks like `count(a) - count(b) <= 1` or `at(BUSY) == 0`")
                    }
                    None => error,
                };
            }
        };
        error.hint(hint)
    }

    /// The innermost open bracket and its line.
    fn unclosed(&self) -> Option<(usize, char)> {
        let mut open = Vec::new();
        for (position, bracket) in code(self.before) {
            if b"([{".contains(&bracket) {
                open.push((position, bracket));
            } else if b")]}".contains(&bracket) {
                open.pop();
            }
        }
        open.pop().map(|(position, bracket)| (self.before[..position].matches('\n').count() + 1, bracket.into()))
    }
}

fn phrase(rule: Rule) -> String {
    use Rule::*;
    let words = match rule {
        EOI => "nothing more",
        file | declaration | process | composite | modifier | constant | range | set_declaration | counter
        | progress | fluent | assertion | check | duration | ignored | param | variable | channel | idle | import => {
            "a definition"
        }
        lone_property | property | bound | pattern | each => "a property",
        lone_value | element | expression | number | sign | label_value | set_size | set_member => "a value",
        upper | parameter | check_name => "a name",
        lower | binder | reader | idle_state => "a name",
        quoted => "a name in quotes",
        operator | connective | temporal_connective => "an operator",
        label | branch | reacts | goal | recurring | interval | regular | regular_sequence | regular_term => {
            "an action"
        }
        set | set_atom => "a set",
        local => "a local state",
        body | sequence | reference | choice | test | terms | term | component | prefix | replicator | copies => {
            "a process"
        }
        renaming => "a pair `new/old`",
        condition | formula | measure | call | quantifier | negation | path | modality | box_or_diamond => {
            "a condition"
        }
        places | place => "the name of a state or a place",
        clause => "`up`, `down`, `zero`, `reset`, `max`",
        channel_clause => "`size`, `unordered`, `put`, `get`, `lose`",
        update => "`do`",
        assignment => "a variable",
        scope => "a scope such as `after a`",
        fairness => "`assuming`",
        repetition => "`*`, `+`, `?`",
        stretch => "`from`",
        without => "`without`",
        open | parameters | arguments => "`(`",
        close => "`)`",
        open_index | index => "`[`",
        close_index => "`]`",
        open_set | renamings | skipped => "`{`",
        close_set => "`}`",
        open_pair => "`<`",
        close_pair => "`>`",
        comma => "`,`",
        semicolon => "`;`",
        arrow => "`->`",
        dots => "`..`",
        parallel => "`||`",
        share => "`::`",
        plus | extension => "`+`",
        slash | relabelling => "`/`",
        backslash | interface | hiding => "`\\`",
        high | low | priority => "`<<`",
        becomes => "`=`",
        dot => "`.`",
        colon => "`:`",
        bar => "`|`",
        // The rule of a keyword is the keyword after `k_`.
        keyword => return format!("`{}`", format!("{keyword:?}").trim_start_matches("k_")),
    };
    words.into()
}
