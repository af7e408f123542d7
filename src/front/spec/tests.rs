use proptest::prelude::*;

use super::read;
use crate::front::source::Source;
use crate::model::{EventId, Marking, Step};
use crate::testing::random::{mutations, seeded};

const TEXT: &str = "# a comment
    vars a b c
    rules
      a >= 1, b in [0, 3] -> a' = a - 1, b' = b + a + a - 3;
      true -> a' = b, b' = a, c' = 7;
      c = 0 -> c' = c - 1;
    init a = 2, b in [0, 4]
    target a >= 2, b = 1
           c >= 9
    invariants a = 1, b = 2";

#[test]
fn updates_read_the_old_values_and_stay_natural() {
    let network = read(&Source::new("spec", TEXT)).unwrap().network;
    assert_eq!(network.parameters().iter().map(|one| (one.place.0, one.least)).collect::<Vec<_>>(), [(1, 0), (2, 0)]);
    let mut marking = Marking::initial(&network, &[]);
    for (rule, enabled, after) in [(0, 2, [1, 1, 0]), (0, 2, [0, 0, 0]), (1, 1, [0, 0, 7])] {
        assert_eq!(marking.enabled(&network).len(), enabled);
        marking.apply(&network, &Step { event: EventId(rule), moves: <_>::default() });
        assert_eq!(marking.tokens, after);
    }
    marking.tokens = vec![1, 0, 5];
    assert_eq!(marking.enabled(&network), [EventId(1)]);
}

#[test]
fn a_mistake_is_named_with_its_place() {
    for (old, new, message) in [
        ("vars a b c", "vars a b a", "2:14: the variable `a` is declared twice"),
        ("c >= 9", "d >= 9", "9:12: no variable is called `d`"),
        ("c >= 9", "c <= 9", "9:14: expected `>=`, `=` or `in`, found `<=`"),
        ("c' = 7", "a' = 7", "5:31: this rule updates the variable twice"),
        ("c - 1", "c - a", "6:25: expected a number, found `a`"),
        ("a = 2,", "a = 2, a >= 3,", "7:10: `init` leaves no value for `a`"),
        ("= 7", "= 99999999999999999999", "5:36: this number is past the limit of 10^18"),
    ] {
        let error = read(&Source::new("spec", TEXT.replace(old, new))).unwrap_err();
        assert_eq!(error.one_line(), format!("spec:{message}"));
    }
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn a_damaged_file_is_read_or_gets_a_located_error(bytes in mutations(TEXT.into())) {
        if let Err(error) = read(&Source::decode("spec", &bytes)) {
            prop_assert!(error.one_line().starts_with("spec:"), "{}", error.one_line());
        }
    }
}
