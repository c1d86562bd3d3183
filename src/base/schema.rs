//! Checking an output against a JSON Schema. Nothing is ever fetched.

use serde_json::Value;

const MOST_ERRORS: usize = 20;

pub fn compile(schema: &Value) -> Result<jsonschema::Validator, String> {
    jsonschema::validator_for(schema).map_err(|error| error.to_string())
}

/// One line for each way in which `output` does not match.
pub fn violations(schema: &Value, output: &Value) -> Vec<String> {
    let validator = match compile(schema) {
        Ok(validator) => validator,
        Err(fault) => return vec![fault],
    };
    let line = |error: jsonschema::ValidationError| {
        let place = error.instance_path().to_string();
        let message = error.to_string();
        // The offending value comes first and may be huge; the rule that it broke comes last.
        let message = crate::base::text::tail(&message, 400);
        format!("at {}: {message}", if place.is_empty() { "the top" } else { &place })
    };
    validator.iter_errors(output).take(MOST_ERRORS).map(line).collect()
}
