//! JSON, with comments and trailing commas and no other liberty.

use super::Fault;
use super::node::{Flavour, Meter, Node, check_depth, check_length};
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

pub fn parse(offset: usize, text: &str) -> Result<Node, Fault> {
    let strict = ScannerOptions {
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let mut parser = Parser { scanner: Scanner::new(text, &strict), offset, meter: Meter::default() };
    let first = parser.next()?;
    let node = parser.value(first, 0)?;
    match parser.next()? {
        None => Ok(node),
        extra => Err(parser.unexpected(&extra, "the end of the file")),
    }
}

/// Builds the tree straight from tokens, so that limits are met as they are reached.
struct Parser<'a> {
    scanner: Scanner<'a>,
    offset: usize,
    meter: Meter,
}

impl<'a> Parser<'a> {
    fn at(&self) -> usize {
        self.offset + self.scanner.token_start()
    }

    fn next(&mut self) -> Result<Option<Token<'a>>, Fault> {
        loop {
            match self.scanner.scan() {
                Ok(Some(Token::CommentLine(_) | Token::CommentBlock(_))) => {}
                Ok(token) => return Ok(token),
                Err(error) => {
                    return Err(Fault::new(
                        self.offset + error.range().start,
                        format!("invalid JSON: {}", error.kind()),
                    ));
                }
            }
        }
    }

    fn unexpected(&self, token: &Option<Token>, wanted: &str) -> Fault {
        let found = token.as_ref().map_or("the end of the file".to_owned(), |token| {
            format!("`{}`", crate::base::text::gist(token.as_str(), 30))
        });
        Fault::new(self.at(), format!("invalid JSON: expected {wanted}, found {found}"))
    }

    fn value(&mut self, token: Option<Token<'a>>, depth: usize) -> Result<Node, Fault> {
        let at = self.at();
        self.meter.add(at, 1, 0)?;
        Ok(match token {
            Some(Token::String(text)) => Node::scalar(at, &text, Flavour::Text),
            Some(token @ (Token::Number(_) | Token::Boolean(_))) => Node::scalar(at, token.as_str(), Flavour::Bare),
            Some(Token::Null) => Node::scalar(at, "null", Flavour::Null),
            Some(Token::OpenBracket) => Node::list(at, self.sequence(Token::CloseBracket, depth + 1, Self::value)?),
            Some(Token::OpenBrace) => Node::map(at, self.sequence(Token::CloseBrace, depth + 1, Self::entry)?),
            other => return Err(self.unexpected(&other, "a value")),
        })
    }

    fn entry(&mut self, token: Option<Token<'a>>, depth: usize) -> Result<(Node, Node), Fault> {
        if !matches!(token, Some(Token::String(_))) {
            return Err(self.unexpected(&token, "a key in double quotes"));
        }
        let key = self.value(token, depth)?;
        match self.next()? {
            Some(Token::Colon) => {}
            other => return Err(self.unexpected(&other, "`:`")),
        }
        let first = self.next()?;
        Ok((key, self.value(first, depth)?))
    }

    fn sequence<T>(
        &mut self,
        close: Token<'a>,
        depth: usize,
        item: fn(&mut Self, Option<Token<'a>>, usize) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        check_depth(self.at(), depth)?;
        let mut items = Vec::new();
        loop {
            let token = self.next()?;
            if token.as_ref() == Some(&close) {
                return Ok(items);
            }
            check_length(self.at(), depth, items.len() + 1)?;
            items.push(item(self, token, depth)?);
            match self.next()? {
                Some(Token::Comma) => {}
                Some(token) if token == close => return Ok(items),
                other => return Err(self.unexpected(&other, &format!("`,` or `{}`", close.as_str()))),
            }
        }
    }
}
