//! A table as people save it gives the examples of the clean one.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{PLANTS, has_note, map_lines, rows, table};

#[track_caller]
fn assert_clean(bytes: impl Into<Vec<u8>>) {
    let (clean, messy) = (table(PLANTS).unwrap(), table(bytes).unwrap());
    assert_eq!(messy.dataset, clean.dataset);
    assert_eq!(messy.fingerprint, clean.fingerprint);
}

fn body() -> &'static str {
    PLANTS.split_once('\n').unwrap().1
}

fn under_header(row: &str) -> String {
    PLANTS.replacen('\n', &format!("\n{row}\n"), 1)
}

#[test]
fn the_clean_table_has_its_own_values() {
    let loaded = table(PLANTS).unwrap();
    assert_eq!(loaded.dataset.classes, ["fern", "ivy", "moss"]);
    assert_eq!(loaded.dataset.train.targets.classes(), [0, 2, 1, 0, 2, 1]);
    assert_eq!(rows(&loaded, &loaded.dataset.train)[..2], [[2.5, 1.25, 1690.5, 1.0], [8.0, 0.5, 3345.0, 0.0]]);
    let names: Vec<_> = loaded.summary.features.iter().map(|feature| feature.name.as_str()).collect();
    assert_eq!(names, ["height", "leaf width", "weight", "soil = sand"]);
}

#[test]
fn delimiters() {
    for delimiter in [";", "\t", "|", ", ", " ; "] {
        assert_clean(PLANTS.replace(',', delimiter));
    }
    assert_clean(PLANTS.replace("leaf width", "leaf").replace(',', "   "));
    assert_clean(format!("sep=;\n{}", PLANTS.replace(',', ";")));
    assert_clean(PLANTS.replace('\n', ",\n"));
}

#[test]
fn decimal_commas() {
    for delimiter in [";", "\t"] {
        assert_clean(PLANTS.replace(',', delimiter).replace('.', ","));
    }
    assert_clean(map_lines(PLANTS, |line| format!("\"{}\"", line.replace(',', "\",\"").replace('.', ","))));
}

#[test]
fn numbers_spelled_otherwise() {
    for spelling in ["\"1,690.5\"", "1 690.5", "1'690.5", "1.6905e3", "+1690.5", "$1690.50", "１６９０.５"] {
        assert_clean(PLANTS.replace("1690.5", spelling));
    }
    for spelling in ["−4.75", "(4.75)", "4.75-", "-475%"] {
        assert_clean(PLANTS.replace("-4.75", spelling));
    }
    assert_clean(PLANTS.replace(',', ";").replace('.', ",").replace("1690,5", "1.690,5").replace("3345", "3.345"));
}

#[test]
fn encodings() {
    let marked = format!("\u{feff}{PLANTS}");
    assert_clean(marked.as_str());
    for text in [PLANTS, &marked] {
        assert_clean(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        assert_clean(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    }
    assert_clean(marked.chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect::<Vec<_>>());
    let windows: Vec<u8> = PLANTS.replace("fern", "foug\u{e8}re").chars().map(|letter| letter as u8).collect();
    assert_eq!(table(windows).unwrap().dataset.classes[0], "fougère");
    for word in ["érable", "größe", "São Paulo", "niño", "œillet", "€", "blåbær", "Ærø", "hêtre", "città"]
    {
        let text = PLANTS.replace("moss", word);
        let loaded = table(encoding_rs::WINDOWS_1252.encode(&text).0).unwrap();
        assert!(loaded.dataset.classes.contains(&word.into()), "{word}: {:?}", loaded.dataset.classes);
        assert!(has_note(&loaded, "read as windows-1252"));
    }
}

#[test]
fn gzip() {
    let pack = |text: &str| {
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(text.as_bytes()).unwrap();
        packer.finish().unwrap()
    };
    assert_clean(pack(PLANTS));
    let (start, end) = PLANTS.split_at(PLANTS.len() - 5);
    assert_clean([pack(start), pack(end)].concat());
}

#[test]
fn line_ends_and_blank_rows() {
    for ending in ["\r\n", "\r", "\n\n", "\n,,,,\n", "\n  \n"] {
        assert_clean(PLANTS.replace('\n', ending));
    }
    assert_clean(PLANTS.trim_end());
}

#[test]
fn rows_around_the_header() {
    for title in ["Plant survey", "Plant survey,,,,", "Survey 2024, north field\n\nSite:,12", "# exported"] {
        assert_clean(format!("{title}\n{PLANTS}"));
    }
    assert_clean(format!("size,size,size,place,answer\n{PLANTS}"));
    for units in ["cm,cm,g,,", "-,-,-,-,-", "-,-,-,,"] {
        assert_clean(under_header(units));
    }
    assert!(has_note(&table(format!("Plant survey\n{PLANTS}")).unwrap(), "row 1 (\"Plant survey\") is not part"));
}

#[test]
fn a_header_that_comes_again() {
    assert_clean(PLANTS.replace("3.5,1.5", "height,leaf width,weight,soil,species\n3.5,1.5"));
}

#[test]
fn no_header() {
    assert_clean(body());
    assert_clean(format!("Plant survey\n\n{}", body()));
    assert_eq!(table(body()).unwrap().summary.label, "column 5");
}

#[test]
fn quotes() {
    assert_clean(map_lines(PLANTS, |line| format!("\"{}\"", line.replace(',', "\", \""))));
    let loaded = table(PLANTS.replace("fern", "\"fern, \"\"tall\"\"\nkind\"")).unwrap();
    assert_eq!(loaded.dataset.classes[0], "fern, \"tall\" kind");
}

#[test]
fn labels_spelled_otherwise() {
    for spelling in ["FERN", " fern ", "fern."] {
        let loaded = table(PLANTS.replacen("fern", spelling, 1)).unwrap();
        assert_eq!(loaded.fingerprint, table(PLANTS).unwrap().fingerprint);
    }
    let numbered = table("x,label\n0.5,1\n0.25,1.0\n0.75,0\n1.5,0e0\n").unwrap();
    assert_eq!(numbered.dataset.train.targets.classes(), [1, 1, 0, 0]);
}

#[test]
fn a_column_of_row_numbers() {
    for name in ["", "id", "Unnamed: 0"] {
        let lines = PLANTS.lines().enumerate();
        let numbered =
            lines.map(|(row, line)| if row == 0 { format!("{name},{line}\n") } else { format!("{row},{line}\n") });
        assert_clean(numbered.collect::<String>());
    }
}

#[test]
fn row_names_with_no_cell_in_the_header() {
    // As R's write.table does it.
    let lines = body().lines().zip(1..).map(|(line, row)| format!("\"{row}\",{line}\n"));
    assert_clean(format!("{}\n{}", PLANTS.lines().next().unwrap(), lines.collect::<String>()));
}
