"""Evaluates a worksheet's numeric expression as Python."""

import math

import numpy as np

from perceptron_lab.insight.calculation.expressions import Fraction, Root, Scripts

EVAL_NAMESPACE = {**vars(math), "ln": math.log, "sign": np.sign, "max": max}


def convert_to_python(formula):
    def convert_node(node):
        if isinstance(node, Scripts):
            return f"{convert_to_python(node.base)}**({convert_to_python(node.superscript)})"
        if isinstance(node, Fraction):
            return f"(({convert_to_python(node.numerator)})/({convert_to_python(node.denominator)}))"
        return f"sqrt({convert_to_python(node.radicand)})" if isinstance(node, Root) else node.text

    return "".join(map(convert_node, formula)).translate(str.maketrans("−·×[]", "-**()")).replace(")(", ")*(")


def evaluate_expression(formula):
    return eval(convert_to_python(formula), EVAL_NAMESPACE)
