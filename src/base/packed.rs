//! Text that is seldom read, kept compressed if it is large.

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec;
use std::borrow::Cow;
use std::sync::Arc;

const THRESHOLD: usize = 16 << 10;
const FASTEST: u8 = 1;

/// The same text is always packed the same way, so two can be compared as they are.
#[derive(Clone, Debug, PartialEq)]
pub enum PackedText {
    Plain(Arc<str>),
    Deflated { bytes: Arc<[u8]>, length: usize },
}

impl PackedText {
    pub fn new(text: &str) -> PackedText {
        match text.len() {
            0..=THRESHOLD => PackedText::Plain(text.into()),
            length => PackedText::Deflated { bytes: compress_to_vec(text.as_bytes(), FASTEST).into(), length },
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        match self {
            PackedText::Plain(text) => Cow::Borrowed(text),
            PackedText::Deflated { bytes, .. } => {
                let text = decompress_to_vec(bytes).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                Cow::Owned(text.expect("it was packed from text"))
            }
        }
    }

    /// Of the text, in bytes.
    pub fn length(&self) -> usize {
        match self {
            PackedText::Plain(text) => text.len(),
            PackedText::Deflated { length, .. } => *length,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_text_takes_less_room_and_comes_back_whole() {
        let text = "é, and more. ".repeat(THRESHOLD);
        let packed = PackedText::new(&text);
        assert!(matches!(&packed, PackedText::Deflated { bytes, .. } if bytes.len() < text.len() / 10));
        assert_eq!((packed.text(), packed.length()), (text.as_str().into(), text.len()));
    }
}
