//! The syntax of the contest's formula files.

use itertools::Itertools;

use super::arithmetic::Number;
use super::xml::{Cursor, Element, Read};
use super::{Net, Node};
use crate::model::{Condition, Linear, Paths};

/// A formula of CTL*, with each part that speaks of one state folded into a condition.
pub(super) enum Formula {
    State(Condition),
    Not(Box<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
    Quantified(Paths, Box<Formula>),
    Next(Box<Formula>),
    Eventually(Box<Formula>),
    Always(Box<Formula>),
    Until(Box<Formula>, Box<Formula>),
}

pub(super) enum Examination {
    Truth(Formula),
    Maximum(Linear),
}

pub(super) struct Property<'a> {
    pub element: Element<'a>,
    pub id: String,
    pub question: Examination,
}

pub(super) fn read<'a>(text: &'a str, net: &Net) -> Read<Vec<Property<'a>>> {
    let cursor = &mut Cursor::new(text)?;
    let root = cursor.root("property-set")?;
    let mut reader = Reader { cursor, net };
    let properties = reader.children(|reader, element| match element.name {
        "property" => reader.property(element),
        other => Err(element.fault(format!("expected <property>, found <{other}>"))),
    })?;
    cursor.finish()?;
    if properties.is_empty() { Err(root.fault("the file has no <property>")) } else { Ok(properties) }
}

pub(super) fn ids(text: &str) -> Read<Vec<String>> {
    let mut cursor = Cursor::new(text)?;
    cursor.root("property-set")?;
    let mut ids = Vec::new();
    while cursor.child()?.is_some() {
        while let Some(part) = cursor.child()? {
            if part.name == "id" { ids.push(cursor.text(&part)?.into_owned()) } else { cursor.skip()? }
        }
    }
    Ok(ids)
}

struct Reader<'a, 'b> {
    cursor: &'b mut Cursor<'a>,
    net: &'b Net,
}

type Operation = fn(Number, Number, &Element) -> Read<Number>;
type Rule<'a, 'b, T> = fn(&mut Reader<'a, 'b>, Element<'a>) -> Read<T>;

impl<'a, 'b> Reader<'a, 'b> {
    fn children<T>(&mut self, rule: Rule<'a, 'b, T>) -> Read<Vec<T>> {
        let mut children = Vec::new();
        while let Some(child) = self.cursor.child()? {
            children.push(rule(self, child)?);
        }
        Ok(children)
    }

    fn operands<T, const N: usize>(&mut self, parent: Element, rule: Rule<'a, 'b, T>) -> Read<[T; N]> {
        self.children(rule)?.try_into().map_err(|found: Vec<T>| {
            parent.fault(format!("<{}> needs {N} element(s) inside it, but has {}", parent.name, found.len()))
        })
    }

    fn operand(&mut self, parent: Element) -> Read<Box<Formula>> {
        self.operands(parent, Self::formula).map(|[only]| Box::new(only))
    }

    fn property(&mut self, element: Element<'a>) -> Read<Property<'a>> {
        let (mut id, mut question) = (None, None);
        while let Some(part) = self.cursor.child()? {
            match part.name {
                "id" if id.is_none() => id = Some(self.cursor.text(&part)?.into_owned()),
                "formula" if question.is_none() => {
                    question = Some(self.operands(part, Self::question).map(|[only]| only)?)
                }
                "id" | "formula" => return Err(part.fault(format!("this property has a second <{}>", part.name))),
                _ => self.cursor.skip()?,
            }
        }
        let id = id.filter(|id| !id.is_empty()).ok_or_else(|| element.fault("this property has no <id>"))?;
        let question = question.ok_or_else(|| element.fault("this property has no <formula>"))?;
        Ok(Property { element, id, question })
    }

    fn question(&mut self, element: Element<'a>) -> Read<Examination> {
        match element.name {
            "place-bound" => self.tokens().map(|sum| Examination::Maximum(sum.normalised())),
            _ => self.formula(element).map(Examination::Truth),
        }
    }

    fn formula(&mut self, element: Element<'a>) -> Read<Formula> {
        Ok(match element.name {
            "all-paths" => Formula::Quantified(Paths::All, self.operand(element)?),
            "exists-path" => Formula::Quantified(Paths::Some, self.operand(element)?),
            "next" => Formula::Next(self.operand(element)?),
            "finally" => Formula::Eventually(self.operand(element)?),
            "globally" => Formula::Always(self.operand(element)?),
            "until" => match self.operands(element, |reader, side| Ok((side.name, reader.operand(side)?)))? {
                [("before", before), ("reach", reach)] | [("reach", reach), ("before", before)] => {
                    Formula::Until(before, reach)
                }
                _ => return Err(element.fault("<until> needs a <before> and a <reach>")),
            },
            "negation" => match self.operands(element, Self::formula)? {
                [Formula::State(condition)] => Formula::State(!condition),
                [other] => Formula::Not(Box::new(other)),
            },
            "conjunction" => join(self.children(Self::formula)?, Condition::all, Formula::All),
            "disjunction" => join(self.children(Self::formula)?, Condition::any, Formula::Any),
            _ => Formula::State(self.atom(element)?),
        })
    }

    fn atom(&mut self, element: Element<'a>) -> Read<Condition> {
        // The least and the greatest value of the left side minus the right.
        let (least, greatest) = match element.name {
            "integer-le" => (None, Some(0)),
            "integer-lt" => (None, Some(-1)),
            "integer-ge" => (Some(0), None),
            "integer-gt" => (Some(1), None),
            "integer-eq" | "integer-ne" => (Some(0), Some(0)),
            "is-fireable" => {
                let event = |node| if let Node::Transition(event) = node { Some(event) } else { None };
                let events: Vec<_> = self.nodes("transition")?.into_iter().filter_map(event).collect();
                return Ok(if events.is_empty() {
                    Condition::FALSE
                } else {
                    Condition::Enabled(events.into_iter().collect())
                });
            }
            "deadlock" => return self.cursor.skip().map(|()| self.stuck()),
            "true" | "false" => return self.cursor.skip().map(|()| Condition::constant(element.name == "true")),
            other => return Err(element.fault(format!("<{other}> is not supported as a formula"))),
        };
        let [left, right] = self.operands(element, Self::number)?;
        let difference = left.minus(right, &element)?;
        let low = least.map(|least| difference.at_least(least, &element));
        let high = greatest.map(|greatest| difference.at_least(greatest + 1, &element).map(|above| !above));
        let within = Condition::all(low.into_iter().chain(high).collect::<Read<Vec<_>>>()?);
        Ok(if element.name == "integer-ne" { !within } else { within })
    }

    /// In the text that a certificate stores, the word `stuck` would mean a transition of that name.
    fn stuck(&self) -> Condition {
        let mut names = self.net.names().chain(self.net.aliases());
        if names.any(|(name, node)| matches!(node, Node::Transition(_)) && name.split('.').next() == Some("stuck")) {
            !Condition::Enabled(self.net.network.event_ids().collect())
        } else {
            Condition::Stuck
        }
    }

    fn number(&mut self, element: Element<'a>) -> Read<Number> {
        let (operation, neutral): (Operation, _) = match element.name {
            "tokens-count" => return self.tokens().map(Number::from),
            "integer-constant" => return element.integer(&self.cursor.text(&element)?).map(Number::constant),
            "integer-sum" => (Number::plus, Some(0)),
            "integer-product" => (Number::times, Some(1)),
            "integer-difference" => (Number::minus, None),
            "integer-division" => (Number::over, None),
            other => return Err(element.fault(format!("<{other}> is not supported as a number"))),
        };
        let mut operands = self.children(Self::number)?.into_iter();
        let first = operands.next().or(neutral.map(Number::constant));
        let first = first.ok_or_else(|| element.fault(format!("<{}> needs a number inside it", element.name)))?;
        operands.try_fold(first, |left, right| operation(left, right, &element))
    }

    fn tokens(&mut self) -> Read<Linear> {
        let term = |node| if let Node::Place(place) = node { Some((place, 1)) } else { None };
        Ok(Linear { tokens: self.nodes("place")?.into_iter().filter_map(term).collect(), ..Linear::default() })
    }

    /// The contest names nodes by id; a file that was written by hand may use their names. A node of a coloured
    /// net stands for all that it is unfolded to.
    fn nodes(&mut self, kind: &str) -> Read<Vec<Node>> {
        let fits = |node: &Node| matches!(node, Node::Place(_)) == (kind == "place");
        let known = || self.net.names().chain(self.net.aliases()).filter(|(_, node)| fits(node));
        let mut nodes = Vec::new();
        while let Some(element) = self.cursor.child()? {
            if element.name != kind {
                return Err(element.fault(format!("expected a <{kind}> of the net")));
            }
            let (word, before) = (self.cursor.text(&element)?, nodes.len());
            match self.net.nodes.get(&*word).filter(|node| fits(node)) {
                Some(&node) => nodes.push(node),
                None => nodes.extend(known().filter(|&(name, _)| name == word).map(|(_, node)| node).unique()),
            }
            if nodes.len() == before {
                let fault = element.fault(format!("the net has no {kind} `{word}`"));
                return Err(fault.suggest(&word, known().map(|(name, _)| name)));
            }
        }
        Ok(nodes)
    }
}

fn join(
    parts: Vec<Formula>,
    of_states: fn(Vec<Condition>) -> Condition,
    mixed: fn(Vec<Formula>) -> Formula,
) -> Formula {
    if !parts.iter().all(|part| matches!(part, Formula::State(_))) {
        return mixed(parts);
    }
    let states = parts.into_iter().filter_map(|part| if let Formula::State(state) = part { Some(state) } else { None });
    Formula::State(of_states(states.collect()))
}
