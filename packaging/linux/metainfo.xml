<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>local.perceptron_lab.app</id>
  <name>Perceptron Lab</name>
  <summary>See how perceptrons and backpropagation work</summary>
  <summary xml:lang="ko">퍼셉트론과 역전파의 원리를 눈으로 확인합니다</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <description>
    <p>
      One network, in one window, takes you from a single hand-set neuron to a trained multilayer perceptron.
      Every number on the way can be seen, changed and checked on paper.
    </p>
  </description>
  <launchable type="desktop-id">perceptron-lab.desktop</launchable>
  <provides>
    <binary>perceptron-lab</binary>
    <mediatype>application/x-perceptron-lab</mediatype>
    <mediatype>application/x-perceptron-lab-lesson</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
