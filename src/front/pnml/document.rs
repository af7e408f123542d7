//! The outside of a PNML file: its nets, and what the Petri Net API and TAPAAL put around them.

use itertools::Itertools;

use super::page::{self, Constants};
use super::parts::{Parts, unsupported};
use super::tapaal::{self, Shared};
use super::xml::{Cursor, Element, Read};

#[derive(Default)]
struct Document<'a> {
    /// Every net, with its parts unless it is not wanted.
    nets: Vec<(Element<'a>, String, Option<Parts<'a>>)>,
    constants: Constants<'a>,
    shared: Shared<'a>,
    /// The nets are TAPAAL's components of one net.
    has_components: bool,
}

/// The net with the id `target`, or else the only one.
pub(super) fn read<'a>(text: &'a str, target: Option<&str>) -> Read<Parts<'a>> {
    let mut cursor = Cursor::new(text)?;
    let root = cursor.root("pnml")?;
    let mut document = Document::default();
    document.contents(&mut cursor, target)?;
    cursor.finish()?;
    if document.has_components {
        let components = document.nets.into_iter().filter_map(|(_, _, parts)| parts).collect();
        let parts = tapaal::compose(components, document.shared);
        let is_wanted = target.is_none_or(|target| target == parts.id);
        document.nets = vec![(root, parts.id.clone(), is_wanted.then_some(parts))];
    }
    let ids = document.nets.iter().map(|(_, id, _)| id).join("`, `");
    let mut wanted = document.nets.into_iter().filter_map(|(element, _, parts)| Some((element, parts?)));
    match (wanted.next(), wanted.next(), target) {
        (_, Some((element, parts)), _) => {
            Err(element.fault("the file has more than one net").hint(format!("choose one, as in `-t {}`", parts.id)))
        }
        (Some((element, parts)), ..) if parts.places.is_empty() && parts.transitions.is_empty() => {
            Err(element.fault("this net has no places and no transitions"))
        }
        (Some((_, parts)), ..) => Ok(parts),
        (None, _, Some(target)) if !ids.is_empty() => {
            Err(root.fault(format!("no net has the id `{target}`")).hint(format!("the file has `{ids}`")))
        }
        _ => Err(root.fault("the file has no <net>")),
    }
}

impl<'a> Document<'a> {
    fn contents(&mut self, cursor: &mut Cursor<'a>, target: Option<&str>) -> Read<()> {
        while let Some(element) = cursor.child()? {
            match element.name {
                "net" => self.net(cursor, element, target)?,
                "module" => self.contents(cursor, target)?,
                "ports" | "interface" => {
                    let ports = cursor.tree(element)?;
                    if let Some(port) = ports.descendants().skip(1).find(|one| one.element.name != "port") {
                        return Err(unsupported(&port.element, "modules with ports (open nets)"));
                    }
                }
                "finalmarkings" | "finalMarkings" => {
                    let markings = page::final_markings(cursor)?;
                    if let Some((_, _, Some(parts))) = self.nets.last_mut() {
                        parts.final_markings.extend(markings);
                    }
                }
                "constant" => {
                    let [name, value] = element.attributes(["name", "value"])?;
                    self.constants.insert(element.required("name", name)?, element.required("value", value)?);
                    cursor.skip()?;
                }
                "shared-place" | "shared-transition" | "declaration" | "feature" => {
                    self.has_components |= element.name.starts_with("shared");
                    self.shared.read(cursor, element, &self.constants)?;
                }
                "place" | "transition" | "arc" | "page" => {
                    return Err(element.fault(format!("this <{}> is outside any <net>", element.name)));
                }
                _ => cursor.skip()?,
            }
        }
        Ok(())
    }

    fn net(&mut self, cursor: &mut Cursor<'a>, element: Element<'a>, target: Option<&str>) -> Read<()> {
        let [id, active] = element.attributes(["id", "active"])?;
        let id = id.map_or("net".into(), String::from);
        self.has_components |= active.is_some();
        let is_wanted = if self.has_components {
            active.is_none_or(|active| active != "false")
        } else {
            target.is_none_or(|target| target == id)
        };
        let parts = if is_wanted {
            Some(Parts { id: id.clone(), ..page::net(cursor, element, &self.constants)? })
        } else {
            cursor.skip()?;
            None
        };
        self.nets.push((element, id, parts));
        Ok(())
    }
}
