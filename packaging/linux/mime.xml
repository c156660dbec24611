<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-perceptron-lab">
    <comment>Perceptron Lab network</comment>
    <comment xml:lang="ko">퍼셉트론 랩 신경망</comment>
    <icon name="perceptron-lab"/>
    <glob pattern="*.plab"/>
  </mime-type>
  <mime-type type="application/x-perceptron-lab-lesson">
    <comment>Perceptron Lab exercise</comment>
    <comment xml:lang="ko">퍼셉트론 랩 과제</comment>
    <icon name="perceptron-lab"/>
    <glob pattern="*.plesson"/>
  </mime-type>
</mime-info>
