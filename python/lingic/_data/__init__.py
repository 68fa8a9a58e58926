"""Arguments and tables in: conversion, kinds of column, missing cells and options."""
