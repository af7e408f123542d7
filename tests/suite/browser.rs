//! The HTML pages, opened in headless Chromium. `CHROMIUM` names another browser of its kind.

use serde_json::Value;

use crate::pictures::AWKWARD_NET;
use crate::support::Scratch;

/// Shows the page in a frame, and reports what the browser made of it.
const PROBE: &str = r#"<!doctype html><iframe src="page.html" width="1200" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const texts = selector => all(selector).map(element => element.textContent);
  const escapes = text => {
    const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
    return Math.max(outer.left - inner.left, inner.right - outer.right, outer.top - inner.top, inner.bottom - outer.bottom) > 3;
  };
  document.querySelector("pre").textContent = "FOUND" + JSON.stringify({
    verdicts: texts('#verdicts .verdict'), lanes: texts(".sequence .process"), steps: all(".sequence .step").length,
    flow: texts(".graph text").filter(text => text.includes("×")), alarms: texts(".alarm"),
    pictures: all("svg").filter(svg => svg.getBoundingClientRect().height > 20).map(svg => svg.classList[0]),
    clipped: all("svg text").filter(escapes).map(text => text.textContent),
    active: all("script, img, link, iframe, object").length + frames[0].performance.getEntriesByType("resource").length,
    brokenLinks: all("a").filter(link => !page.querySelector(link.getAttribute("href"))).length,
    sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  }) + "FOUND";
};
</script>"#;

/// Opens `page.html`, and checks what must be true of every page.
fn open(scratch: &Scratch) -> Value {
    scratch.write("probe.html", PROBE);
    let finished = scratch.shell(
        "[ $(id -u) = 0 ] && as_root=--no-sandbox
         ${CHROMIUM:-chromium} --headless $as_root --disable-gpu --disable-quic --no-first-run --disable-sync \
           --disable-background-networking --disable-component-update --user-data-dir=profile \
           --allow-file-access-from-files --dump-dom \"file://$PWD/probe.html\"",
    );
    let found = finished.stdout.split("FOUND").nth(1).unwrap_or_else(|| panic!("{finished:?}"));
    let found: Value = serde_json::from_str(found).unwrap();
    assert_eq!((&found["active"], &found["brokenLinks"]), (&0.into(), &0.into()), "{found}");
    assert_eq!((&found["clipped"], &found["sideways"]), (&Value::Array(Vec::new()), &false.into()), "{found}");
    found
}

fn texts<'a>(found: &'a Value, key: &str) -> Vec<&'a str> {
    found[key].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs Chromium"]
fn a_counterexample_has_lanes_counts_and_flow() {
    let scratch =
        Scratch::with("m.lts", "P = (a -> b -> P).\nQ = (b -> Q).\nIDLE = (never -> IDLE) + {c}.\nR = STOP + {never}.");
    scratch
        .quipu(&["check", "m.lts", "-p", "deadlock_free", "-p", "always count(b) < 1", "--html", "page.html"])
        .exits(1);
    let found = open(&scratch);
    assert_eq!(texts(&found, "verdicts"), ["holds", "violated"]);
    assert_eq!((texts(&found, "lanes"), &found["steps"]), (vec!["P", "Q"], &2.into()));
    assert_eq!(texts(&found, "pictures"), ["sequence", "counts", "graph", "graph"]);
    assert_eq!(texts(&found, "flow").len(), 3);
}

#[test]
#[ignore = "needs Chromium"]
fn a_large_model_gives_a_small_page() {
    let scratch = Scratch::with("m.lts", "P = (a -> STOP).\n||ALL = forall [i:1..2000] p[i]:P.");
    scratch.quipu(&["check", "m.lts", "-p", "deadlock_free", "--html", "page.html"]).exits(1);
    assert_eq!(texts(&open(&scratch), "lanes").len(), 14);
    assert!(scratch.read("page.html").len() < 200_000);
}

#[test]
#[ignore = "needs Chromium"]
fn names_from_a_net_run_nothing() {
    let scratch = Scratch::with("net.pnml", AWKWARD_NET);
    scratch.quipu(&["check", "net.pnml", "-p", "deadlock_free", "--html", "page.html"]).exits(1);
    assert!(texts(&open(&scratch), "lanes")[0].starts_with("&lt;script&gt;"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_comparison_has_its_three_plots() {
    let scratch = Scratch::with("m.lts", "const N = 2\nR = A[0], A[i:0..N-1] = (hop -> A[(i+1)%N]).");
    scratch.write("wrong.csv", "model,options,check,verdict\nm.lts,-D N=2,deadlock_free,violated\n");
    scratch.quipu(&["compare", "m.lts", "-D", "N=2,20,200", "--expected", "wrong.csv", "--html", "page.html"]).exits(1);
    let found = open(&scratch);
    assert_eq!(texts(&found, "pictures"), ["cactus", "scatter", "sweep"]);
    assert_eq!(texts(&found, "alarms").len(), 1);
}
