//! What workers hand in, and how it is read: envelopes, results, references and judgements.

pub mod envelope;
pub mod json;
pub mod judgement;
pub mod product;
pub mod reference;
