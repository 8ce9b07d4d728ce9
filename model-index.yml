# `mim search sheepmm` reads this. FLOPs are multiply-adds for a 640 x 640 photo, as the paper counts them.
# Results are in percent. docs/benchmarks.md and docs/recognizer.md give their methods.
# The weights are inside the package, and `mim download` fetches files only over HTTP. So Weights names their folder:
# with that closing slash mim fetches nothing, and goes on to write the config.
Collections:
  - Name: Sheep face study
    README: docs/study.md
  - Name: Sheep face models
    README: docs/models.md

Models:
  - Name: row1_resnet50
    In Collection: Sheep face study
    Config: configs/study/row1_resnet50.py
    Metadata: {Parameters: 27290516, FLOPs: 44648652800}
  - Name: row2_mobilenet_v1
    In Collection: Sheep face study
    Config: configs/study/row2_mobilenet_v1.py
    Metadata: {Parameters: 425828, FLOPs: 1027584000}
  - Name: row3_mobilenet_v3
    In Collection: Sheep face study
    Config: configs/study/row3_mobilenet_v3.py
    Metadata: {Parameters: 3227204, FLOPs: 2540592000}
  - Name: row4_ghostnet
    In Collection: Sheep face study
    Config: configs/study/row4_ghostnet.py
    Metadata: {Parameters: 3110636, FLOPs: 2117550144}
  - Name: row5_akconv
    In Collection: Sheep face study
    Config: configs/study/row5_akconv.py
    Metadata: {Parameters: 3089408, FLOPs: 2032558144}
  - Name: row6_a_efpn
    In Collection: Sheep face study
    Config: configs/study/row6_a_efpn.py
    Metadata: {Parameters: 3621886, FLOPs: 2365434944}
  - Name: row7_msda
    In Collection: Sheep face study
    Config: configs/study/row7_msda.py
    Metadata: {Parameters: 3643086, FLOPs: 2381818944}
  - Name: retina_ghost
    In Collection: Sheep face models
    Config: configs/retina_ghost_barn.py
    Weights: sheepmm/weights/
    Results:
      - Task: Face Detection
        Dataset: val
        Metrics: {AP50: 97.2, AP50_95: 63.9, F1: 93.3, NME: 3.63}
  - Name: fast
    In Collection: Sheep face models
    Config: configs/fast_barn.py
    Weights: sheepmm/weights/
    Results:
      - Task: Face Detection
        Dataset: val
        Metrics: {AP50: 96.0, AP50_95: 62.6, F1: 93.4, NME: 3.57}
  - Name: accurate
    In Collection: Sheep face models
    Config: configs/accurate.py
    Weights: sheepmm/weights/
    Results:
      - Task: Face Detection
        Dataset: val
        Metrics: {AP50: 97.6, AP50_95: 63.6, F1: 90.3, NME: 3.74}
  - Name: sheepfacenet_rec
    In Collection: Sheep face models
    Config: configs/sheepfacenet_rec_long.py
    Weights: sheepmm/weights/
    Results:
      - Task: Face Identification
        Dataset: sheep
        Metrics: {rank1: 80.8, mAP: 77.5}
