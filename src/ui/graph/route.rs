//! Giving each line its own vertical track in the channel between two columns.

use super::Zoom;
use super::slot::Slot;
use std::collections::BTreeMap;

/// The line from one slot to all that it leads to in the next column.
pub struct Net {
    pub slot: usize,
    /// The rows that its track spans.
    pub top: usize,
    pub bottom: usize,
    pub track: usize,
    /// A first track, on which it steps down one row to get out of another line's way.
    pub detour: Option<usize>,
}

/// The rows spanned by all the lines that lead only to one slot, and the track that they share.
struct Funnel {
    top: usize,
    bottom: usize,
    track: Option<usize>,
}

/// The cells from one track to the next. Many tracks are packed tight.
fn pitch(tracks: usize, zoom: Zoom) -> usize {
    if zoom != Zoom::Signs && tracks <= 12 { 2 } else { 1 }
}

pub fn gap(tracks: usize, zoom: Zoom) -> usize {
    tracks * pitch(tracks, zoom) + if zoom == Zoom::Signs { 2 } else { 3 }
}

/// Where a track lies in its channel.
pub fn offset(track: usize, tracks: usize, zoom: Zoom) -> usize {
    usize::from(zoom != Zoom::Signs) + track * pitch(tracks, zoom)
}

/// A line that leaves on some row must turn off it before any other line turns onto it, or the two
/// would seem to be one. Where such demands go round in a circle, a detour breaks it.
pub fn channel(left: &[Slot], right: &[Slot]) -> (Vec<Net>, usize) {
    let span = |(at, slot): (usize, &Slot)| {
        let rows = || slot.next.iter().map(|&to| right[to].y).chain([slot.y]);
        (!slot.next.is_empty()).then(|| Net {
            slot: at,
            top: rows().min().unwrap_or(0),
            bottom: rows().max().unwrap_or(0),
            track: 0,
            detour: None,
        })
    };
    let mut nets: Vec<Net> = left.iter().enumerate().filter_map(span).collect();
    // Lines going down take their tracks from the bottom up, and lines going up from the top down, so they do not cross.
    nets.sort_by_key(|net| match left[net.slot].y {
        y if y - net.top > net.bottom - y => (false, y),
        y => (true, usize::MAX - y),
    });
    let leaving: BTreeMap<usize, usize> = nets.iter().enumerate().map(|(at, net)| (left[net.slot].y, at)).collect();
    let before: Vec<Vec<usize>> = (nets.iter().enumerate())
        .map(|(at, net)| {
            left[net.slot]
                .next
                .iter()
                .filter_map(|&to| leaving.get(&right[to].y).copied())
                .filter(|&other| other != at)
                .collect()
        })
        .collect();

    // Lines that lead to one slot and nowhere else can share a track, as they join there anyway.
    let sole_end = |net: &Net| if let [only] = left[net.slot].next[..] { Some(only) } else { None };
    let mut funnels: BTreeMap<usize, Funnel> = BTreeMap::new();
    for (net, end) in nets.iter().filter_map(|net| Some((net, sole_end(net)?))) {
        let funnel = funnels.entry(end).or_insert(Funnel { top: net.top, bottom: net.bottom, track: None });
        funnel.top = funnel.top.min(net.top);
        funnel.bottom = funnel.bottom.max(net.bottom);
    }
    let mut tracks = Tracks::default();
    let mut state = vec![Visit::New; nets.len()];
    for root in 0..nets.len() {
        let mut path = vec![(root, 0)];
        while let Some((at, visited)) = path.pop().filter(|(at, _)| state[*at] != Visit::Placed) {
            state[at] = Visit::OnPath;
            match before[at].get(visited).map(|&other| (other, state[other])) {
                Some((other, visit)) => {
                    path.push((at, visited + 1));
                    if visit == Visit::New {
                        path.push((other, 0));
                    }
                    if visit == Visit::OnPath && nets[other].detour.is_none() {
                        let y = left[nets[other].slot].y;
                        nets[other].detour = Some(tracks.take(0, y, y + 1));
                        nets[other].bottom = nets[other].bottom.max(y + 1);
                    }
                }
                None => {
                    let turned_off = before[at].iter().map(|&other| nets[other].detour.unwrap_or(nets[other].track));
                    let first = turned_off.chain(nets[at].detour).map(|track| track + 1).max().unwrap_or(0);
                    let net = &mut nets[at];
                    let funnel = match sole_end(net) {
                        Some(end) if net.detour.is_none() => funnels.get_mut(&end),
                        _ => None,
                    };
                    net.track = match funnel {
                        // A straight line needs no track.
                        _ if net.top == net.bottom => first.saturating_sub(1),
                        Some(Funnel { track: Some(shared), .. }) if *shared >= first => *shared,
                        Some(funnel) => *funnel.track.insert(tracks.take(first, funnel.top, funnel.bottom)),
                        None => tracks.take(first, net.top, net.bottom),
                    };
                    state[at] = Visit::Placed;
                }
            }
        }
    }
    (nets, tracks.0.len())
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    OnPath,
    Placed,
}

/// For each track, the stretches of rows in use, by their first row.
#[derive(Default)]
struct Tracks(Vec<BTreeMap<usize, usize>>);

impl Tracks {
    /// The first track from `first` on that is free over these rows.
    fn take(&mut self, first: usize, top: usize, bottom: usize) -> usize {
        let is_free =
            |used: &BTreeMap<usize, usize>| used.range(..=bottom + 1).next_back().is_none_or(|(_, end)| end + 1 < top);
        let track = (first..).find(|&track| self.0.get(track).is_none_or(is_free)).unwrap_or(first);
        self.0.resize_with(self.0.len().max(track + 1), BTreeMap::new);
        self.0[track].insert(top, bottom);
        track
    }
}
