#!/usr/bin/env bash
# Train, publish and export every shipped model, then run the short study. It wants a GPU; repeat it to resume.
# Needs SHEEPMM_DATA, SHEEPMM_IDENTITIES and SHEEPMM_UNLABELLED, which docs/models.md describes.
# The results go to work_dirs/shipped: copy them into sheepmm/weights.
set -euo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH}
out=work_dirs/shipped
labels=work_dirs/model_labels

train() {  # train CONFIG [CONFIG_TO_START_FROM]
  python3 tools/train.py "configs/$1.py" --amp --resume ${2:+--cfg-options "load_from=work_dirs/$2"}
}

ship() {  # ship CONFIG NAME [PRECISION [CHECKPOINT]]
  python3 tools/publish.py "${4:-work_dirs/$1}" "$out/$2.pth"
  python3 -m sheepmm export "configs/$1.py" "$out/$2.pth" --precision "${3:-fp16}" --out "work_dirs/$1/exported"
  cp "work_dirs/$1/exported/end2end.onnx" "$out/$2.onnx"
}

mean() {  # mean NAME RUN...
  local file=work_dirs/$1.pth
  shift
  [ -e "$file" ] || python3 tools/average_weights.py "${@/#/work_dirs/}" --out "$file"
}

label() {  # label NAME SOURCE OPTION...
  [ -e "$labels/$1.json" ] || python3 tools/label_for_students.py "$2" "$labels/$1.json" --model "$out/accurate.onnx" "${@:3}"
}

train accurate
ship accurate accurate fp32
python3 tools/strip_backbone.py "$out/accurate.onnx" "$out/accurate.onnx"

label train "$SHEEPMM_DATA/train.json" --size 544 --skip breeds voc animalpose_dog
label sheep "$SHEEPMM_UNLABELLED/sheep" --size 640 --species sheep
label goat "$SHEEPMM_UNLABELLED/goat" --size 416 --species goat
label sheep_thumbnails "$SHEEPMM_UNLABELLED/sheep_thumbnails" --size 192 --species sheep
label goat_thumbnails "$SHEEPMM_UNLABELLED/goat_thumbnails" --size 160 --species goat
python3 -m sheepmm export configs/accurate.py "$out/accurate.pth" --precision fp16 --out work_dirs/any_animal \
  --cfg-options model.test_cfg.other_shift=-20
label cattle "$SHEEPMM_UNLABELLED/cattle" --size 384 --species other --model work_dirs/any_animal
label dog "$SHEEPMM_UNLABELLED/dog" --size 384 --species other --model work_dirs/any_animal

train fast
train fast_finish fast
train fast_crowds fast_finish
train fast_yards fast_crowds
mean fast_mean fast_{finish,crowds,yards,yards}
train fast_features fast_mean.pth
mean fast_second_mean fast_{features,features,mean.pth}
train fast_barn fast_second_mean.pth
mean fast_last_mean fast_{finish,barn,barn,barn}
ship fast_barn fast fp16 work_dirs/fast_last_mean.pth
python3 -m sheepmm export configs/fast_barn.py "$out/fast.pth" --precision int8 --calibration "$SHEEPMM_DATA/train" \
  --out work_dirs/fast_barn/int8
mkdir -p "$out/int8" && cp work_dirs/fast_barn/int8/end2end.onnx "$out/int8/fast.onnx"

train retina_ghost_gpu
train retina_ghost_finish retina_ghost_gpu
train retina_ghost_yards retina_ghost_finish
train retina_ghost_barn retina_ghost_yards
mean retina_ghost_mean retina_ghost_{barn,barn,yards}
ship retina_ghost_barn retina_ghost fp16 work_dirs/retina_ghost_mean.pth

train sheepfacenet_rec_distil
train sheepfacenet_rec_finish sheepfacenet_rec_distil
train sheepfacenet_rec_long sheepfacenet_rec_finish
ship sheepfacenet_rec_long sheepfacenet_rec

python3 tools/study.py configs/study/row{4,5,6,7}_*.py --recipe configs/study/recipes/short_recipe.py --amp --jobs 5
