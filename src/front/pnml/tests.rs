//! Damaged files are read, or get an error with a place.

use proptest::prelude::*;

use super::{decode, formulas, read};
use crate::testing::random::{mutations, seeded};

const PLAIN: &str = r#"<pnml><module><ports/><net id="n"><page id="g">
    <place id="p"><initialMarking><value>Default,2</value></initialMarking><capacity><value>3</value></capacity></place>
    <place id="q"><name><text>a q</text></name></place><referencePlace id="r" ref="q"/><transition id="s"/>
    <transition id="t"><timed><value>true</value></timed><priority><value>1</value></priority></transition>
    <arc source="p" target="t"><inscription><text>2</text></inscription></arc><arc source="t" target="r"/>
    <arc source="q" target="t"><type value="inhibitor"/></arc><arc source="q" target="s"/><arc source="s" target="p"/>
    <page id="s"><net><place id="p"/><place id="q"/><transition id="u"/><arc source="q" target="u"/></net></page>
    </page></net><finalmarkings><marking><place idref="q"><text>1</text></place></marking></finalmarkings></module></pnml>"#;

const COMPONENTS: &str = r#"<pnml><shared-place name="p" initialMarking="1" invariant="&lt; inf"/>
    <shared-transition name="t" urgent="false"/><constant name="N" value="2"/>
    <net id="A" active="true"><place id="p" name="p"/><transition id="t" name="t"/>
    <arc source="p" target="t" type="timed" inscription="[0,inf)" weight="N"/></net>
    <net id="B" active="true"><place id="q" name="q"/><transition id="t" name="t"/><arc source="t" target="q"/></net></pnml>"#;

const FORMULAS: &str = "<property-set>
    <property><id>a</id><formula><place-bound><place>p</place></place-bound></formula></property>
    <property><id>b</id><formula><all-paths><until><before><is-fireable><transition>t</transition></is-fireable></before>
    <reach><negation><integer-le><integer-product><integer-constant>2</integer-constant><tokens-count><place>q</place>
    </tokens-count></integer-product><integer-division><tokens-count><place>p</place></tokens-count>
    <integer-constant>3</integer-constant></integer-division></integer-le></negation></reach></until></all-paths></formula>
    </property></property-set>";

#[test]
fn the_whole_files_are_read() {
    assert_eq!(read("net", COMPONENTS, None).unwrap().network.place_count(), 2);
    assert_eq!(formulas("formulas", FORMULAS, &read("net", PLAIN, None).unwrap()).unwrap().len(), 2);
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn a_damaged_net_is_read_or_gets_a_located_error(bytes in prop_oneof![mutations(PLAIN.into()), mutations(COMPONENTS.into())]) {
        if let Err(error) = read("net", &decode(&bytes), None) {
            prop_assert!(error.one_line().starts_with("net:"), "{}", error.one_line());
        }
    }

    #[test]
    fn damaged_formulas_are_read_or_get_a_located_error(bytes in mutations(FORMULAS.into())) {
        if let Err(error) = formulas("formulas", &decode(&bytes), &read("net", PLAIN, None).unwrap()) {
            prop_assert!(error.one_line().starts_with("formulas:"), "{}", error.one_line());
        }
    }
}
