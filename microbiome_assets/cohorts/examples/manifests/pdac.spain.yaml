# Pancreatic cancer in Spain: mOTUs profiles of stool, as the MOCO-GCN authors published them.
version: 1
citation: Kartal et al. (2022), Gut.
ena: PRJEB38625
abundance:
  url: https://raw.githubusercontent.com/Yuli-SDU/MOCO-GCN/244cc12e94ace96951822bb8e9578db84b112c44/raw%20data/OTU.csv
  sha256: 51520d19041de5d8288ca38290bb90f8f3e65e4969fec633892b6275ebe6f4b7
metadata:
  # The 23 exposures, already filled in. The second file repeats some of their names, with gaps,
  # and the first file that has a name keeps it.
  - url: https://raw.githubusercontent.com/Yuli-SDU/MOCO-GCN/244cc12e94ace96951822bb8e9578db84b112c44/Supplementary%20table/Supplementary%20table%201.csv
    sha256: 3d2f05ce0f98e339db736a2435746664620f07212f70e5fefeaef40b1c9938f9
  - url: https://raw.githubusercontent.com/Yuli-SDU/MOCO-GCN/244cc12e94ace96951822bb8e9578db84b112c44/raw%20data/meta.st.cancer.csv
    sha256: f1e93eb85c9a6314ee0c5e47c67ceba959ffd43bfe4741a2419fe277db00e8b2
label: {column: status, case: [PC], control: [CTR]}
diagnoses: {PC: pancreatic cancer, CTR: no pancreatic cancer}
exposures:
  - {name: age_over_65, column: age_old(>65)}
  - {name: gender, recode: {female: 1, male: 0}}  # the file already has 1 for female
  - alcohol
  - diabetes
  - obese
  - asthma
  - nasal
  - allacid
  - allhburn
  - allrheum
  - allhbp
  - abmedication
  - antibiotic
  - asparmed
  - paracetamol
  - cholmedication
  - cortmed
  - probiot
  - periodontitis
  - recession
  - FHPDAC
  - Jaundice  # a symptom, and kept as an exposure because the paper does so
  - smoker
markers:
  # The file has 1 for raised, -1 for normal and 0 for not measured.
  - {name: ca19_9_raised, column: coded_ca19, recode: {-1: 0, 0: null}}
subgroups: [stage]
depth: library_size
batch: center
age: age
consequences: [directB_comp, totalB_comp]  # bilirubin, which the tumour raises
subcohorts:
  unmatched:
    file: &subcohorts
      url: https://raw.githubusercontent.com/Yuli-SDU/MOCO-GCN/244cc12e94ace96951822bb8e9578db84b112c44/Supplementary%20table/Suppplementary%20table%205.csv
      sha256: 7092f52cf4aa6ba3af70ebb9fbbeb84a29e1204cb657665916b2fd96b891dd9f
    columns: [1, 3]
  matched:
    file: *subcohorts
    columns: [6, 8]
