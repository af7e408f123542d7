//! How far each engine gets with each family of `cases`.

use itertools::Itertools;

use crate::Fallible;
use crate::timing::quipu;

const ENGINES: &str = "flow,reach,symbolic,induction,dataflow";

/// The table of largest sizes in the summary of one batch, as Markdown.
pub fn table() -> Fallible<String> {
    let command = format!("compare cases/families.csv -D N=3.. --engine {ENGINES} --jobs 1 --timeout 0.5");
    let batch = quipu(&command).output()?;
    let summary = String::from_utf8(batch.stdout)?;
    let (_, table) = summary.split_once("largest size decided").filter(|_| batch.status.success()).ok_or(&*summary)?;
    let mut lines = table.lines().take_while(|line| !line.is_empty());
    let engines = lines.next().unwrap_or_default().split_whitespace().map(|engine| format!("`{engine}`"));
    let rows = lines.filter_map(|line| {
        let (family, sizes) = line.strip_prefix("cases/")?.split_once(".lts -D N=…")?;
        Some([family].into_iter().chain(sizes.split_whitespace()).map(String::from).collect())
    });
    let heading = ["Family".into()].into_iter().chain(engines).collect_vec();
    Ok(format!("```sh\nquipu {command}\n```\n\n{}", crate::table(&heading, rows)))
}
