//! Damaged files are read, or get an error with a place.

use proptest::prelude::*;

use super::{decode, formulas, read};
use crate::front::net::coloured::{Skeleton, unfolded};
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

const COLOURED: &str = r#"<pnml><net id="n">
    <place id="p"><type><structure><usersort declaration="P"/></structure></type>
    <hlinitialMarking><structure><all><usersort declaration="P"/></all></structure></hlinitialMarking></place>
    <transition id="t"><condition><structure><lessthan><subterm><variable refvariable="n"/></subterm><subterm>
    <finiteintrangeconstant value="2"><finiteintrange start="0" end="4"/></finiteintrangeconstant></subterm></lessthan>
    </structure></condition></transition>
    <arc source="p" target="t"><hlinscription><structure><numberof><subterm><numberconstant value="1"/></subterm><subterm>
    <tuple><subterm><successor><subterm><variable refvariable="x"/></subterm></successor></subterm><subterm>
    <variable refvariable="n"/></subterm></tuple></subterm></numberof></structure></hlinscription></arc>
    <arc source="t" target="p"><hlinscription><structure><subtract><subterm><variable refvariable="v"/></subterm><subterm>
    <tuple><subterm><useroperator declaration="a"/></subterm><subterm><all><usersort declaration="N"/></all></subterm></tuple>
    </subterm></subtract></structure></hlinscription></arc>
    <declaration><structure><declarations>
    <namedsort id="P"><productsort><usersort declaration="C"/><usersort declaration="N"/></productsort></namedsort>
    <namedsort id="C"><cyclicenumeration><feconstant id="a" name="a"/><feconstant id="b" name="b"/></cyclicenumeration></namedsort>
    <namedsort id="N"><finiteintrange start="0" end="4"/></namedsort><variabledecl id="x"><usersort declaration="C"/></variabledecl>
    <variabledecl id="n"><usersort declaration="N"/></variabledecl><variabledecl id="v"><usersort declaration="P"/></variabledecl>
    </declarations></structure></declaration></net></pnml>"#;

const FORMULAS: &str = "<property-set>
    <property><id>a</id><formula><place-bound><place>p</place></place-bound></formula></property>
    <property><id>b</id><formula><all-paths><until><before><is-fireable><transition>t</transition></is-fireable></before>
    <reach><negation><integer-le><integer-product><integer-constant>2</integer-constant><tokens-count><place>q</place>
    </tokens-count></integer-product><integer-division><tokens-count><place>p</place></tokens-count>
    <integer-constant>3</integer-constant></integer-division></integer-le></negation></reach></until></all-paths></formula>
    </property></property-set>";

#[test]
fn the_whole_files_are_read() {
    assert_eq!(read("net", COLOURED, None).unwrap().1.unwrap().bindings(), 100.0);
    assert_eq!(read("net", COMPONENTS, None).unwrap().0.network.place_count(), 2);
    assert_eq!(formulas("formulas", FORMULAS, &read("net", PLAIN, None).unwrap().0).unwrap().len(), 2);
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn a_damaged_net_is_read_or_gets_a_located_error(bytes in prop_oneof![mutations(PLAIN.into()), mutations(COLOURED.into()), mutations(COMPONENTS.into())]) {
        match read("net", &decode(&bytes), None) {
            Err(error) => prop_assert!(error.one_line().starts_with("net:"), "{}", error.one_line()),
            Ok((named, Some(net))) if net.bindings() < 1000.0 => {
                let (_, skeleton) = Skeleton::new(&net, named);
                for net in net.merged().iter().chain([&net]) {
                    let events = unfolded(net, &skeleton, &|| true).map_or(usize::MAX, |plain| plain.network.events().len());
                    prop_assert!(events >= net.transitions.len());
                }
            }
            Ok(_) => {}
        }
    }

    #[test]
    fn damaged_formulas_are_read_or_get_a_located_error(bytes in mutations(FORMULAS.into())) {
        if let Err(error) = formulas("formulas", &decode(&bytes), &read("net", PLAIN, None).unwrap().0) {
            prop_assert!(error.one_line().starts_with("formulas:"), "{}", error.one_line());
        }
    }
}
