//! Finding the smallest sets of changes that fail together, in few tries.

/// A smallest set among `0..count` that `fails`, in order, given that all of them together do and none at all does not.
/// It takes about log2(count) + 1 tries for each member.
pub fn smallest_failing<E>(count: usize, mut fails: impl FnMut(&[usize]) -> Result<bool, E>) -> Result<Vec<usize>, E> {
    let mut found: Vec<usize> = Vec::new();
    // Those before this, together with `found`, are known to fail.
    let mut end = count;
    while end > 0 && (found.is_empty() || !fails(&found)?) {
        let mut passing = 0;
        while passing + 1 < end {
            let middle = passing.midpoint(end);
            let tried = Vec::from_iter((0..middle).chain(found.iter().copied()));
            *if fails(&tried)? { &mut end } else { &mut passing } = middle;
        }
        end -= 1;
        found.insert(0, end);
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::smallest_failing;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use std::convert::Infallible;

    #[test]
    fn any_pair_among_32_takes_at_most_12_tries() {
        for (first, second) in (0..32).flat_map(|second| (0..second).map(move |first| (first, second))) {
            let mut tries = 0;
            let found = smallest_failing(32, |set| {
                tries += 1;
                Ok::<_, Infallible>(set.contains(&first) && set.contains(&second))
            });
            assert_eq!(found, Ok(vec![first, second]));
            assert!(tries <= 12, "{first} and {second} took {tries}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_is_found_fails_and_needs_each_member(
            clashes in prop::collection::vec(prop::collection::btree_set(0..20usize, 1..4), 1..5),
        ) {
            let fails = |set: &[usize]| clashes.iter().any(|clash| clash.iter().all(|member| set.contains(member)));
            let Ok(found) = smallest_failing(20, |set| Ok::<_, Infallible>(fails(set)));
            prop_assert!(fails(&found));
            for left_out in &found {
                prop_assert!(!fails(&Vec::from_iter(found.iter().copied().filter(|member| member != left_out))));
            }
        }
    }
}
