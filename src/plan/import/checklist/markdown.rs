//! What a Markdown parser says of a file's shape. Its own task lists know only `[ ]` and `[x]`, so the boxes are
//! read from the source.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use std::ops::Range;

#[derive(Default)]
pub struct Shape {
    /// In order, and apart from each other.
    pub quotations: Vec<Quotation>,
    /// Those outside lists, in order.
    pub headings: Vec<Heading>,
    /// Where each list item's own text starts, in order.
    item_starts: Vec<usize>,
    /// The outermost list items, in order.
    outer_items: Vec<Range<usize>>,
}

/// Code or a comment, in which a box is no task.
pub struct Quotation {
    pub range: Range<usize>,
    pub kind: QuotationKind,
    pub is_closed: bool,
}

#[derive(PartialEq)]
pub enum QuotationKind {
    Fence { body: String },
    Code,
    Comment,
}

pub struct Heading {
    pub range: Range<usize>,
    pub level: HeadingLevel,
    pub text: String,
}

impl Shape {
    /// Of `text` from the offset `start` on.
    pub fn of(text: &str, start: usize) -> Shape {
        let mut shape = Shape::default();
        let mut depth = 0;
        let mut is_in_heading = false;
        let mut is_in_fence = false;
        for (event, range) in Parser::new_ext(&text[start..], Options::empty()).into_offset_iter() {
            let range = start + range.start..start + range.end;
            let written = &text[range.clone()];
            match event {
                Event::Start(Tag::Item) => {
                    shape.item_starts.push(range.end - written.trim_start().len());
                    shape.outer_items.extend((depth == 0).then_some(range));
                    depth += 1;
                }
                Event::End(TagEnd::Item) => depth -= 1,
                Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                    shape.headings.push(Heading { range, level, text: String::new() });
                    is_in_heading = true;
                }
                Event::End(TagEnd::Heading(_)) => is_in_heading = false,
                Event::Text(words) | Event::Code(words) if is_in_heading => {
                    shape.headings.last_mut().into_iter().for_each(|heading| heading.text += &words);
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    shape.quote(range, QuotationKind::Fence { body: String::new() }, is_closed_fence(written));
                    is_in_fence = true;
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => shape.quote_deep_fences(range.start, written),
                Event::End(TagEnd::CodeBlock) => is_in_fence = false,
                Event::Text(code) if is_in_fence => {
                    if let Some(Quotation { kind: QuotationKind::Fence { body }, .. }) = shape.quotations.last_mut() {
                        *body += &code;
                    }
                }
                Event::Code(_) => shape.quote(range, QuotationKind::Code, true),
                Event::Start(Tag::HtmlBlock) if written.trim_start().starts_with("<pre") => {
                    shape.quote(range, QuotationKind::Code, true)
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => shape.quote_comments(text, range),
                _ => {}
            }
        }
        shape
    }

    fn quote(&mut self, range: Range<usize>, kind: QuotationKind, is_closed: bool) {
        if self.quotations.last().is_none_or(|last| last.range.end <= range.start) {
            self.quotations.push(Quotation { range, kind, is_closed });
        }
    }

    /// Other HTML, such as `<details>`, only wraps the items in it.
    fn quote_comments(&mut self, text: &str, html: Range<usize>) {
        let mut from = html.start;
        while let Some(start) = text[from..html.end].find("<!--").map(|at| from + at) {
            let end = text[start..html.end].find("-->").map(|at| start + at + "-->".len());
            from = end.unwrap_or(html.end);
            self.quote(start..from, QuotationKind::Comment, end.is_some());
        }
    }

    /// A fence that is lined up with the text after a box is, to Markdown, part of an indented block.
    fn quote_deep_fences(&mut self, mut at: usize, block: &str) {
        let mut opened = None;
        for line in block.split_inclusive('\n') {
            if line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~") {
                match opened.take() {
                    Some(start) => self.quote(start..at + line.len(), QuotationKind::Code, true),
                    None => opened = Some(at),
                }
            }
            at += line.len();
        }
    }

    /// The one that has begun before `at`, and not yet ended.
    pub fn quotation_around(&self, at: usize) -> Option<&Quotation> {
        let next = self.quotations.partition_point(|quotation| quotation.range.end <= at);
        self.quotations.get(next).filter(|quotation| quotation.range.start < at)
    }

    pub fn heading_at(&self, at: usize) -> Option<usize> {
        let next = self.headings.partition_point(|heading| heading.range.end <= at);
        self.headings.get(next).is_some_and(|heading| heading.range.start <= at).then_some(next)
    }

    pub fn has_item_starting_in(&self, line: Range<usize>) -> bool {
        let next = self.item_starts.partition_point(|&start| start < line.start);
        self.item_starts.get(next).is_some_and(|start| line.contains(start))
    }

    pub fn is_in_item(&self, at: usize) -> bool {
        let next = self.outer_items.partition_point(|item| item.end <= at);
        self.outer_items.get(next).is_some_and(|item| item.start <= at)
    }
}

fn is_closed_fence(block: &str) -> bool {
    let block = block.trim();
    let Some((first, _)) = block.split_once('\n') else { return false };
    let sign = if first.starts_with('~') { '~' } else { '`' };
    let last = block.rsplit('\n').next().unwrap_or("").trim_start_matches([' ', '\t', '>']);
    last.chars().all(|c| c == sign) && last.len() >= first.len() - first.trim_start_matches(sign).len()
}
