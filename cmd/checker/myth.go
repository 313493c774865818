package main

import "github.com/spf13/cobra"

func mythCommand(*console) *cobra.Command { return &cobra.Command{Use: "myth", Hidden: true} }
