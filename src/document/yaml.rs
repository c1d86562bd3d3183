//! YAML, with aliases and merge keys. No scalar is converted here, so none loses its spelling.

use super::Fault;
use super::node::{Flavour, Meter, Node, check_depth, check_length, too_deep};
use granit_parser::{Event, Parser, ScalarStyle};
use std::collections::BTreeMap;

/// A list or a map whose end has not been read.
struct Open {
    at: usize,
    is_map: bool,
    anchor: usize,
    items: Vec<Node>,
    meter_at_start: Meter,
    height: usize,
}

/// A finished value, with what an alias of it adds to the document.
#[derive(Clone)]
struct Sized {
    node: Node,
    weight: Meter,
    height: usize,
}

pub fn parse(offset: usize, text: &str) -> Result<Node, Fault> {
    let place = |marker: &granit_parser::Marker| offset + marker.byte_offset().unwrap_or(marker.index());
    let mut open = Vec::<Open>::new();
    let mut anchors = BTreeMap::<usize, Sized>::new();
    let mut meter = Meter::default();
    let mut document: Option<Node> = None;
    for step in Parser::new_from_str(text) {
        let (event, span) = step.map_err(|error| match error.info() {
            info if info.contains("recursion") || info.contains("nesting") => too_deep(place(error.marker())),
            info => Fault::new(place(error.marker()), format!("invalid YAML: {info}")),
        })?;
        let at = place(&span.start);
        let is_map = matches!(event, Event::MappingStart { .. });
        let (value, anchor) = match event {
            Event::SequenceStart { anchor_id: anchor, .. } | Event::MappingStart { anchor_id: anchor, .. } => {
                open.push(Open { at, is_map, anchor, items: Vec::new(), meter_at_start: meter, height: 0 });
                check_depth(at, open.len())?;
                meter.add(at, 1, 0)?;
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match open.pop() {
                Some(ended) => close(ended, meter)?,
                None => continue,
            },
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                if let Some(tag) = tag.as_ref().filter(|tag| !tag.is_yaml_core_schema()) {
                    return Err(Fault::new(
                        at,
                        format!("YAML reads `{tag}` as a tag, not as text: put the value in quotes"),
                    ));
                }
                meter.add(at, 1, value.len())?;
                let is_text = !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.to_string().ends_with("str"));
                let flavour = match &*value {
                    _ if is_text => Flavour::Text,
                    "" | "~" | "null" | "Null" | "NULL" => Flavour::Null,
                    _ => Flavour::Bare,
                };
                let typed =
                    if flavour == Flavour::Null && span.start.index() == span.end.index() { "" } else { &value };
                (
                    Sized {
                        node: Node::scalar(at, typed, flavour),
                        weight: Meter { nodes: 1, bytes: value.len() },
                        height: 0,
                    },
                    anchor_id,
                )
            }
            Event::Alias { anchor_id, .. } => {
                let value = anchors
                    .get(&anchor_id)
                    .ok_or_else(|| Fault::new(at, "this alias is inside the value that it names"))?;
                meter.add(at, value.weight.nodes, value.weight.bytes)?;
                check_depth(at, open.len() + value.height)?;
                (value.clone(), 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        let depth = open.len();
        match open.last_mut() {
            Some(parent) => {
                parent.height = parent.height.max(value.height);
                parent.items.push(value.node);
                check_length(at, depth, if parent.is_map { 0 } else { parent.items.len() })?;
            }
            None if value.node.is_null() => {}
            None if document.is_some() => {
                return Err(Fault::new(value.node.at, "a second YAML document starts here: keep one"));
            }
            None => document = Some(value.node),
        }
    }
    Ok(document.unwrap_or_else(|| Node::scalar(offset, "", Flavour::Null)))
}

fn close(ended: Open, meter: Meter) -> Result<(Sized, usize), Fault> {
    let weight =
        Meter { nodes: meter.nodes - ended.meter_at_start.nodes, bytes: meter.bytes - ended.meter_at_start.bytes };
    let node =
        if ended.is_map { Node::map(ended.at, entries(ended.items)?) } else { Node::list(ended.at, ended.items) };
    Ok((Sized { node, weight, height: ended.height + 1 }, ended.anchor))
}

/// Pairs up keys and values, and takes in what `<<` merges.
fn entries(items: Vec<Node>) -> Result<Vec<(Node, Node)>, Fault> {
    let mut own = Vec::new();
    let mut merged = Vec::new();
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        match key.text() {
            None => {
                return Err(Fault::new(
                    key.at,
                    "a key must be text; if this is a {{reference}}, put the value in quotes",
                ));
            }
            Some("<<") => {
                for map in value.items().unwrap_or(std::slice::from_ref(&value)) {
                    merged.extend_from_slice(map.entries().ok_or_else(|| Fault::new(map.at, "`<<` merges only maps"))?);
                }
            }
            Some(_) => own.push((key, value)),
        }
    }
    if !merged.is_empty() {
        let mut keys: std::collections::BTreeSet<_> =
            own.iter().map(|(key, _)| key.text().map(str::to_owned)).collect();
        own.extend(merged.into_iter().filter(|(key, _)| keys.insert(key.text().map(str::to_owned))));
    }
    Ok(own)
}
